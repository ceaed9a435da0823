#pragma once

#include "math/actions.h"
#include "math/categorical.h"
#include "math/dueling.h"
#include "math/losses.h"
#include "qrush/config.h"

// What Q-learning does with one sample, on any device. A value is one number, or with several atoms
// a distribution; a prediction is that number, or that distribution's logits.

namespace qrush {

/// target = reward + discount * next
QRUSH_HOST_DEVICE inline void learning_target(const Support& support, float reward, float discount,
                                              std::span<const float> next,
                                              std::span<float> target) {
  if (support.atoms > 1) return categorical_target(support, reward, discount, next, target);
  target[0] = reward + discount * next[0];
}

struct PredictionLoss {
  /// Times the sample's weight.
  float weighted;
  /// What a priority follows.
  float error;
};

/// Also writes the weighted loss's derivatives with respect to the prediction.
QRUSH_HOST_DEVICE inline PredictionLoss prediction_loss(Loss kind,
                                                        std::span<const float> prediction,
                                                        std::span<const float> target, float weight,
                                                        std::span<float> slopes) {
  if (prediction.size() > 1) {
    const float loss = cross_entropy_loss(prediction, target, slopes);
    for (float& slope : slopes) slope *= weight;
    return {weight * loss, loss};
  }
  const SampleLoss loss = kind == Loss::kHuber ? huber_loss(prediction[0], target[0])
                                               : squared_loss(prediction[0], target[0]);
  slopes[0] = weight * loss.slope;
  return {weight * loss.value, prediction[0] - target[0]};
}

/// Turns derivatives with respect to one action's prediction into those with respect to the head,
/// which are zero to begin with.
QRUSH_HOST_DEVICE inline void head_gradient(std::span<const float> slopes, int action, int actions,
                                            bool dueling, std::span<float> head) {
  if (dueling) return dueling_gradient(slopes, action, actions, head);
  for (size_t atom = 0; atom < slopes.size(); ++atom) {
    head[action * slopes.size() + atom] = slopes[atom];
  }
}

/// A masked action is never taken, so nothing else keeps its output from being the largest. This
/// pushes it to `margin` below the best allowed one.
QRUSH_HOST_DEVICE inline void add_mask_gradient(std::span<const float> q, ActionMask allowed,
                                                float margin, float weight, bool dueling,
                                                std::span<float> head) {
  const size_t actions = q.size();
  const float ceiling = q[greedy_action(q, allowed)] - margin;
  for (size_t action = 0; action < actions; ++action) {
    if (allowed[action] != 0 || q[action] <= ceiling) continue;
    const float slope = weight * huber_loss(q[action], ceiling).slope;
    head[action] += slope;
    if (!dueling) continue;
    for (float& advantage : head.first(actions)) advantage -= slope / static_cast<float>(actions);
    head[actions] += slope;
  }
}

}  // namespace qrush
