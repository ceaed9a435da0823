#pragma once

#include <algorithm>
#include <cmath>
#include <span>

#include "base/host_device.h"

// Values as distributions over evenly spaced returns (C51; Bellemare, Dabney and Munos 2017).

namespace qrush {

struct Support {
  float min = 0;
  float max = 0;
  int atoms = 1;

  QRUSH_HOST_DEVICE float spacing() const { return (max - min) / static_cast<float>(atoms - 1); }
  QRUSH_HOST_DEVICE float value(int atom) const {
    return min + static_cast<float>(atom) * spacing();
  }
};

/// Writes the probabilities, and returns the logarithm of the sum of exponentials.
QRUSH_HOST_DEVICE inline float softmax(std::span<const float> logits,
                                       std::span<float> probabilities) {
  const float largest = *std::max_element(logits.begin(), logits.end());
  float sum = 0;
  for (size_t i = 0; i < logits.size(); ++i)
    sum += probabilities[i] = std::exp(logits[i] - largest);
  for (float& probability : probabilities) probability /= sum;
  return largest + std::log(sum);
}

QRUSH_HOST_DEVICE inline float expected_value(const Support& support,
                                              std::span<const float> probabilities) {
  float mean_atom = 0;
  for (int i = 0; i < support.atoms; ++i) mean_atom += probabilities[i] * static_cast<float>(i);
  return support.min + mean_atom * support.spacing();
}

/// The distribution of reward + discount * next, with the probability of each shifted atom divided
/// between its two neighbours on the support.
QRUSH_HOST_DEVICE inline void categorical_target(const Support& support, float reward,
                                                 float discount, std::span<const float> next,
                                                 std::span<float> target) {
  std::fill(target.begin(), target.end(), 0.0F);
  const auto last = static_cast<float>(support.atoms - 1);
  for (int i = 0; i < support.atoms; ++i) {
    const float shifted = reward + discount * support.value(i);
    const float position = std::clamp((shifted - support.min) / support.spacing(), 0.0F, last);
    const int below = std::min(static_cast<int>(position), support.atoms - 2);
    const float share_above = position - static_cast<float>(below);
    target[below] += next[i] * (1 - share_above);
    target[below + 1] += next[i] * share_above;
  }
}

/// Returns the loss, and writes its derivatives with respect to the logits.
QRUSH_HOST_DEVICE inline float cross_entropy_loss(std::span<const float> logits,
                                                  std::span<const float> target,
                                                  std::span<float> slopes) {
  const float log_sum = softmax(logits, slopes);
  float loss = 0;
  for (size_t i = 0; i < logits.size(); ++i) {
    loss += target[i] * (log_sum - logits[i]);
    slopes[i] -= target[i];
  }
  return loss;
}

}  // namespace qrush
