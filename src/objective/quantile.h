#pragma once

#include <algorithm>
#include <cmath>
#include <span>

#include "math/losses.h"
#include "nn/onnx_graph.h"
#include "qrush/config.h"

namespace qrush {

/// The network gives the return's quantiles at (i + 1/2) / atoms, and Q is their mean (QR-DQN;
/// Dabney et al. 2018). A value is those quantiles.
struct QuantileObjective {
  static constexpr const char* kName = "quantile";

  explicit QuantileObjective(const Config& config) : atoms(config.atoms) {
    if (atoms < 2) throw UsageError("a quantile objective needs at least 2 atoms");
  }

  QRUSH_HOST_DEVICE int width() const { return atoms; }

  QRUSH_HOST_DEVICE float read(std::span<const float> quantiles, std::span<float> value) const {
    float sum = 0;
    for (int i = 0; i < atoms; ++i) sum += value[i] = quantiles[i];
    return sum / static_cast<float>(atoms);
  }

  QRUSH_HOST_DEVICE void target(float reward, float discount, std::span<const float> next,
                                std::span<float> result) const {
    for (int i = 0; i < atoms; ++i) result[i] = reward + discount * next[i];
  }

  /// Huber's loss on each pair of a predicted and a wanted quantile, weighted by the predicted
  /// one's level if it is too low, and by the rest if it is too high. It is summed over the
  /// predicted ones and averaged over the wanted.
  QRUSH_HOST_DEVICE PredictionLoss loss(std::span<const float> quantiles,
                                        std::span<const float> wanted,
                                        std::span<float> slopes) const {
    // Several predicted quantiles at a time, in a form that compilers vectorise.
    constexpr int kGroup = 40;
    const float share = 1 / static_cast<float>(atoms);
    float total = 0;
    for (int first = 0; first < atoms; first += kGroup) {
      const int count = std::min(+kGroup, atoms - first);
      float tilts[kGroup];
      float losses[kGroup] = {};
      float pulls[kGroup] = {};
      for (int i = 0; i < count; ++i) {
        tilts[i] = 0.5F - (static_cast<float>(first + i) + 0.5F) * share;
      }
      for (const float target : wanted) {
        for (int i = 0; i < count; ++i) {
          const float error = quantiles[first + i] - target;
          const float size = std::abs(error);
          const float clipped = size < 1 ? size : 1;
          // The weight is 1/2 + tilt above the target, and 1/2 - tilt below it.
          const float pull = std::copysign(0.5F * clipped, error) + tilts[i] * clipped;
          pulls[i] += pull;
          losses[i] += std::abs(pull) * (size - 0.5F * clipped);
        }
      }
      for (int i = 0; i < count; ++i) {
        slopes[first + i] = share * pulls[i];
        total += share * losses[i];
      }
    }
    return {total, total};
  }

  QRUSH_HOST_DEVICE void add_q_slopes(float factor, std::span<const float> /*value*/, float /*q*/,
                                      std::span<float> slopes) const {
    for (float& slope : slopes) slope += factor / static_cast<float>(atoms);
  }

  static OnnxGraph::Value q_in_onnx(OnnxGraph& graph, const OnnxGraph::Value& quantiles) {
    return graph.apply("ReduceMean", {quantiles}, {{"axes", {2}}});
  }

  int atoms;
};

}  // namespace qrush
