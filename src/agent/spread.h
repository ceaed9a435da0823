#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "qrush/archive.h"

namespace qrush {

/// The values that one input has had, and the centre and unit that suit them. Both follow any shift
/// and any positive factor of the values, so the scaled input does not depend on those.
class Spread {
 public:
  /// `share` is one over the count of values, this one included.
  void add(float value, double share) {
    // Welford's update.
    const double step = value - mean_;
    mean_ += step * share;
    variance_ += (step * (value - mean_) - variance_) * share;
    if (value != lowest_ && value != highest_ && varies()) has_third_value_ = true;
    lowest_ = std::min(lowest_, value);
    highest_ = std::max(highest_, value);
  }

  bool varies() const { return lowest_ < highest_; }

  /// Two values become 0 and 1, however rare either is, and so one-hot codes stay as they are.
  float centre() const { return has_third_value_ ? static_cast<float>(mean_) : lowest_; }

  /// The standard deviation, unless rare values would then be too large.
  double unit() const {
    constexpr double kMostUnitsFromCentre = 8;
    const double farthest = farthest_from(centre());
    return has_third_value_ ? std::max(std::sqrt(variance_), farthest / kMostUnitsFromCentre)
                            : farthest;
  }

  double farthest_from(double point) const { return std::max(highest_ - point, point - lowest_); }

  void persist(Archive& archive) { archive(mean_, variance_, lowest_, highest_, has_third_value_); }

 private:
  double mean_ = 0;
  double variance_ = 0;
  float lowest_ = std::numeric_limits<float>::infinity();
  float highest_ = -std::numeric_limits<float>::infinity();
  bool has_third_value_ = false;
};

}  // namespace qrush
