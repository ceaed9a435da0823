#pragma once

#include <algorithm>
#include <cmath>
#include <span>

#include "math/actions.h"

namespace qrush {

/// The softmax of Q / temperature over the allowed actions.
class SoftPolicy {
 public:
  QRUSH_HOST_DEVICE SoftPolicy(std::span<const float> q, ActionMask allowed, float temperature)
      : q_(q), temperature_(temperature), best_q_(q[greedy_action(q, allowed)]) {
    float sum = 0;
    for (size_t action = 0; action < q.size(); ++action) {
      if (is_allowed(allowed, action)) sum += std::exp((q[action] - best_q_) / temperature);
    }
    scaled_log_sum_ = temperature * std::log(sum);
  }

  /// temperature * ln(probability), which stays finite where the probability rounds to zero.
  QRUSH_HOST_DEVICE float scaled_log(size_t action) const {
    return q_[action] - best_q_ - scaled_log_sum_;
  }
  QRUSH_HOST_DEVICE float probability(size_t action) const {
    return std::exp(scaled_log(action) / temperature_);
  }

 private:
  std::span<const float> q_;
  float temperature_;
  float best_q_;
  float scaled_log_sum_;
};

/// Munchausen's changes to the learning target (Vieillard, Pietquin and Geist 2020). Both go by the
/// target network's SoftPolicy.
struct Munchausen {
  /// What the reward of `action` gains.
  QRUSH_HOST_DEVICE float bonus(std::span<const float> q, ActionMask allowed, int action) const {
    return weight * std::max(SoftPolicy(q, allowed, temperature).scaled_log(action), -1.0F);
  }

  /// Writes the policy's mean of the actions' `values`, and returns temperature * its entropy. The
  /// two together are the state's soft value.
  QRUSH_HOST_DEVICE float soft_value(std::span<const float> q, ActionMask allowed,
                                     std::span<const float> values, std::span<float> mean) const {
    const SoftPolicy policy(q, allowed, temperature);
    float scaled_entropy = 0;
    for (float& number : mean) number = 0;
    for (size_t action = 0; action < q.size(); ++action) {
      if (!is_allowed(allowed, action)) continue;
      const float probability = policy.probability(action);
      scaled_entropy -= probability * policy.scaled_log(action);
      for (size_t i = 0; i < mean.size(); ++i) {
        mean[i] += probability * values[action * mean.size() + i];
      }
    }
    return scaled_entropy;
  }

  float weight = 0;
  float temperature = 1;
};

}  // namespace qrush
