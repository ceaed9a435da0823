#pragma once

#include <algorithm>
#include <cmath>

#include "base/host_device.h"
#include "qrush/config.h"
#include "qrush/error.h"

namespace qrush {

/// The returns that a categorical distribution has probabilities for, from the lowest.
class Support {
 public:
  explicit Support(const Config& config)
      : atoms_(config.atoms), logarithmic_(config.value_spacing == ValueSpacing::kLogarithmic) {
    if (atoms_ < 2) throw UsageError("a categorical objective needs at least 2 atoms");
    lowest_ = squashed(static_cast<float>(config.value_min));
    spacing_ =
        (squashed(static_cast<float>(config.value_max)) - lowest_) / static_cast<float>(atoms_ - 1);
    if (spacing_ <= 0) throw UsageError("value_min must be below value_max");
    for (int i = 0; i < std::min(atoms_, +kMaxListedAtoms); ++i) listed_[i] = computed(i);
  }

  QRUSH_HOST_DEVICE float operator[](int atom) const {
    return logarithmic_ && atom < kMaxListedAtoms ? listed_[atom] : computed(atom);
  }

  QRUSH_HOST_DEVICE float mean(const float* probabilities) const {
    float sum = 0;
    for (int i = 0; i < atoms_; ++i) {
      sum += probabilities[i] * (logarithmic_ ? (*this)[i] : static_cast<float>(i));
    }
    return logarithmic_ ? sum : lowest_ + sum * spacing_;
  }

  /// A return as a weighted mean of two neighbouring atoms.
  struct Place {
    int below;
    float share_above;
  };

  /// One beyond either end counts as that end.
  QRUSH_HOST_DEVICE Place place_of(float value) const {
    const auto last = static_cast<float>(atoms_ - 1);
    // Unlike std::clamp these turn a diverged network's NaN into a place that exists.
    const float position = std::min(std::max(0.0F, (squashed(value) - lowest_) / spacing_), last);
    const int below = std::min(static_cast<int>(position), atoms_ - 2);
    if (!logarithmic_) return {below, position - static_cast<float>(below)};
    const float share = (value - (*this)[below]) / ((*this)[below + 1] - (*this)[below]);
    return {below, std::min(std::max(0.0F, share), 1.0F)};
  }

 private:
  // The list saves exponentials. A GPU's kernel takes it among its arguments, which must stay
  // small.
  static constexpr int kMaxListedAtoms = 128;

  QRUSH_HOST_DEVICE float squashed(float value) const {
    return logarithmic_ ? std::copysign(std::log1p(std::abs(value)), value) : value;
  }

  QRUSH_HOST_DEVICE float computed(int atom) const {
    const float place = lowest_ + static_cast<float>(atom) * spacing_;
    return logarithmic_ ? std::copysign(std::expm1(std::abs(place)), place) : place;
  }

  int atoms_;
  bool logarithmic_;
  float lowest_ = 0;
  float spacing_ = 0;
  float listed_[kMaxListedAtoms]{};
};

}  // namespace qrush
