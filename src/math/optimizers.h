#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <variant>

#include "base/host_device.h"

// Each step keeps two moments for a weight: running means of its gradient and of its square.

namespace qrush {

/// One step of Adam (Kingma and Ba 2015), in PyTorch's form.
struct AdamStep {
  static constexpr double kMeanDecay = 0.9;
  static constexpr double kSquareDecay = 0.999;

  /// `step` counts from 1.
  AdamStep(double learning_rate, double adam_epsilon, int64_t step) {
    const auto bias = [&](double decay) { return 1 - std::pow(decay, static_cast<double>(step)); };
    const double root_bias = std::sqrt(bias(kSquareDecay));
    size = static_cast<float>(learning_rate * root_bias / bias(kMeanDecay));
    epsilon = static_cast<float>(adam_epsilon * root_bias);
  }

  QRUSH_HOST_DEVICE void operator()(float gradient, float& weight, float& mean,
                                    float& square) const {
    mean += static_cast<float>(1 - kMeanDecay) * (gradient - mean);
    square += static_cast<float>(1 - kSquareDecay) * (gradient * gradient - square);
    weight -= size * mean / (std::sqrt(square) + epsilon);
  }

  // Both have the bias corrections folded in.
  float size;
  float epsilon;
};

/// One step of centred RMSProp as Mnih et al. 2015 used it, with epsilon under the root.
struct RmsPropStep {
  static constexpr double kMeanDecay = 0.95;
  static constexpr double kSquareDecay = 0.95;

  QRUSH_HOST_DEVICE void operator()(float gradient, float& weight, float& mean,
                                    float& square) const {
    mean += static_cast<float>(1 - kMeanDecay) * (gradient - mean);
    square += static_cast<float>(1 - kSquareDecay) * (gradient * gradient - square);
    // Under a steady gradient, rounding can leave the variance below zero.
    weight -= size * gradient / std::sqrt(std::abs(square - mean * mean) + epsilon);
  }

  float size;
  float epsilon;
};

using OptimizerStep = std::variant<AdamStep, RmsPropStep>;

/// The factor that brings a gradient whose squares sum to `squared_norm` within `max_norm`.
QRUSH_HOST_DEVICE inline float clip_factor(double squared_norm, double max_norm) {
  return static_cast<float>(std::min(1.0, max_norm / std::sqrt(squared_norm)));
}

}  // namespace qrush
