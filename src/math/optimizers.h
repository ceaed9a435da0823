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

  /// RAdam (Liu et al. 2020), in PyTorch's form: steps are smaller while the mean square is young,
  /// and the first few do not use it at all.
  static AdamStep rectified(double learning_rate, double adam_epsilon, int64_t step) {
    const auto t = static_cast<double>(step);
    const double decayed = std::pow(kSquareDecay, t);
    const double longest = 2 / (1 - kSquareDecay) - 1;
    const double length = longest - 2 * t * decayed / (1 - decayed);
    AdamStep result(learning_rate, adam_epsilon, step);
    if (length > 5) {
      result.size *= static_cast<float>(std::sqrt((length - 4) * (length - 2) * longest /
                                                  ((longest - 4) * (longest - 2) * length)));
      result.epsilon = static_cast<float>(adam_epsilon);
    } else {
      result.size = static_cast<float>(learning_rate / (1 - std::pow(kMeanDecay, t)));
      result.epsilon = 1;
      result.root_weight = 0;
    }
    return result;
  }

  QRUSH_HOST_DEVICE void operator()(float gradient, float& weight, float& mean,
                                    float& square) const {
    mean += static_cast<float>(1 - kMeanDecay) * (gradient - mean);
    square += static_cast<float>(1 - kSquareDecay) * (gradient * gradient - square);
    weight -= size * mean / (root_weight * std::sqrt(square) + epsilon);
  }

  // Both have the bias corrections folded in.
  float size;
  float epsilon;
  float root_weight = 1;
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
