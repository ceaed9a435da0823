#pragma once

#include <cmath>
#include <span>

#include "math/actions.h"

namespace qrush {

/// Writes the probabilities, and returns the logarithm of the sum of exponentials. An entry that
/// `allowed` rules out gets zero.
QRUSH_HOST_DEVICE inline float softmax(std::span<const float> logits,
                                       std::span<float> probabilities, ActionMask allowed = {}) {
  const float largest = logits[greedy_action(logits, allowed)];
  float sum = 0;
  for (size_t i = 0; i < logits.size(); ++i) {
    sum += probabilities[i] = is_allowed(allowed, i) ? std::exp(logits[i] - largest) : 0;
  }
  for (float& probability : probabilities) probability /= sum;
  return largest + std::log(sum);
}

}  // namespace qrush
