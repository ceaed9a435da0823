#pragma once

#include "objective/categorical.h"

namespace qrush {

/// Regression as classification (HL-Gauss; Farebrother et al. 2024). The outputs are those of a
/// categorical objective, but the target is a narrow bell around the expected return.
struct GaussianObjective : CategoricalObjective {
  static constexpr const char* kName = "gaussian";

  using CategoricalObjective::CategoricalObjective;

  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): kinds are chosen by a variant.
  QRUSH_HOST_DEVICE void target(float reward, float discount, std::span<const float> next,
                                std::span<float> result) const {
    const float wanted = reward + discount * support.mean(next.data());
    write_bell(wanted, result);
    // Over uneven atoms the bell's mean is off its centre, which backups would compound.
    write_bell(2 * wanted - support.mean(result.data()), result);
  }

  QRUSH_HOST_DEVICE void write_bell(float centre, std::span<float> result) const {
    constexpr float kDeviationAtoms = 0.75F;
    constexpr int kReachAtoms = 4;
    const auto [below, share_above] = support.place_of(centre);
    for (float& probability : result) probability = 0;
    const int first = std::max(below + 1 - kReachAtoms, 0);
    const int last = std::min(below + kReachAtoms, atoms - 1);
    float sum = 0;
    for (int i = first; i <= last; ++i) {
      const float deviations = (static_cast<float>(i - below) - share_above) / kDeviationAtoms;
      sum += result[i] = std::exp(-deviations * deviations / 2);
    }
    for (int i = first; i <= last; ++i) result[i] /= sum;
  }
};

}  // namespace qrush
