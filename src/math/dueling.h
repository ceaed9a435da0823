#pragma once

#include <span>

#include "base/host_device.h"

// The dueling head (Wang et al. 2016): each action's advantage and then the state's value, each of
// the same number of atoms.

namespace qrush {

/// prediction(a) = value + advantage(a) - mean advantage
QRUSH_HOST_DEVICE inline void combine_dueling(std::span<const float> head, int actions,
                                              std::span<float> predictions) {
  const size_t atoms = predictions.size() / actions;
  for (size_t atom = 0; atom < atoms; ++atom) {
    float sum = 0;
    for (size_t i = atom; i < predictions.size(); i += atoms) sum += head[i];
    const float offset = head[predictions.size() + atom] - sum / static_cast<float>(actions);
    for (size_t i = atom; i < predictions.size(); i += atoms) predictions[i] = head[i] + offset;
  }
}

/// Turns derivatives with respect to one action's prediction into those with respect to the head.
QRUSH_HOST_DEVICE inline void dueling_gradient(std::span<const float> slopes, int action,
                                               int actions, std::span<float> head) {
  const size_t atoms = slopes.size();
  for (size_t atom = 0; atom < atoms; ++atom) {
    for (int other = 0; other < actions; ++other) {
      const float own = other == action ? 1 : 0;
      head[other * atoms + atom] = slopes[atom] * (own - 1 / static_cast<float>(actions));
    }
    head[actions * atoms + atom] = slopes[atom];
  }
}

}  // namespace qrush
