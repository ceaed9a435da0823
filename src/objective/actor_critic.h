#pragma once

#include <cmath>
#include <span>

#include "math/softmax.h"
#include "nn/onnx_graph.h"

// An actor-critic's head holds a logit for each action, and then the state's value.

namespace qrush {

/// Writes the softmax of the allowed actions' logits, and returns the logarithm of its divisor.
inline float policy_probabilities(std::span<const float> head, ActionMask allowed,
                                  std::span<float> probabilities) {
  return softmax(head.first(probabilities.size()), probabilities, allowed);
}

inline OnnxGraph::Value policy_in_onnx(OnnxGraph& graph, const OnnxGraph::Value& head,
                                       int actions) {
  return graph.apply("Softmax", {graph.columns(head, 0, actions)}, {{"axis", {1}, true}});
}

struct ActorCriticLoss {
  /// With advantage = bootstrapped_return - value, which the first term takes as a constant:
  ///
  ///     -advantage * log p(action) + value_weight * advantage^2 - entropy_weight * entropy
  ///
  /// Also writes its derivatives with respect to the head.
  float operator()(std::span<const float> head, ActionMask allowed, int action,
                   float bootstrapped_return, std::span<float> slopes) const {
    const std::span<float> probabilities = slopes.first(head.size() - 1);
    const float log_sum = policy_probabilities(head, allowed, probabilities);
    const auto log_probability = [&](size_t of) { return head[of] - log_sum; };
    float entropy = 0;
    for (size_t i = 0; i < probabilities.size(); ++i) {
      entropy -= probabilities[i] * log_probability(i);
    }

    const float advantage = bootstrapped_return - head.back();
    for (size_t i = 0; i < probabilities.size(); ++i) {
      slopes[i] = probabilities[i] * (advantage + entropy_weight * (log_probability(i) + entropy));
    }
    slopes[action] -= advantage;
    slopes.back() = -2 * value_weight * advantage;
    return -advantage * log_probability(action) + value_weight * advantage * advantage -
           entropy_weight * entropy;
  }

  float value_weight;
  float entropy_weight;
};

}  // namespace qrush
