#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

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

  /// `mean` and `square` are the running means of the gradient and of its square.
  void operator()(float gradient, float& weight, float& mean, float& square) const {
    mean += static_cast<float>(1 - kMeanDecay) * (gradient - mean);
    square += static_cast<float>(1 - kSquareDecay) * (gradient * gradient - square);
    weight -= size * mean / (std::sqrt(square) + epsilon);
  }

  // Both have the bias corrections folded in.
  float size;
  float epsilon;
};

/// The factor that brings a gradient whose squares sum to `squared_norm` within `max_norm`.
inline float clip_factor(double squared_norm, double max_norm) {
  return static_cast<float>(std::min(1.0, max_norm / std::sqrt(squared_norm)));
}

}  // namespace qrush
