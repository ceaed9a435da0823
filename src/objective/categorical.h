#pragma once

#include <span>

#include "math/losses.h"
#include "math/softmax.h"
#include "nn/onnx_graph.h"
#include "objective/support.h"

namespace qrush {

/// The network gives the logits of a distribution over fixed returns (C51; Bellemare,
/// Dabney and Munos 2017). A value is that distribution's probabilities.
struct CategoricalObjective {
  static constexpr const char* kName = "categorical";

  explicit CategoricalObjective(const Config& config) : support(config), atoms(config.atoms) {}

  QRUSH_HOST_DEVICE int width() const { return atoms; }

  QRUSH_HOST_DEVICE float read(std::span<const float> logits, std::span<float> value) const {
    softmax(logits, value);
    return support.mean(value.data());
  }

  /// The probability of each shifted atom is divided between its two neighbours.
  QRUSH_HOST_DEVICE void target(float reward, float discount, std::span<const float> next,
                                std::span<float> result) const {
    for (int i = 0; i < atoms; ++i) result[i] = 0;
    for (int i = 0; i < atoms; ++i) {
      const auto [below, share_above] = support.place_of(reward + discount * support[i]);
      result[below] += next[i] * (1 - share_above);
      result[below + 1] += next[i] * share_above;
    }
  }

  /// The cross-entropy.
  QRUSH_HOST_DEVICE PredictionLoss loss(std::span<const float> logits,
                                        std::span<const float> wanted,
                                        std::span<float> slopes) const {
    const float log_sum = softmax(logits, slopes);
    float sum = 0;
    for (int i = 0; i < atoms; ++i) {
      sum += wanted[i] * (log_sum - logits[i]);
      slopes[i] -= wanted[i];
    }
    return {sum, sum};
  }

  QRUSH_HOST_DEVICE void add_q_slopes(float factor, std::span<const float> value, float q,
                                      std::span<float> slopes) const {
    for (int i = 0; i < atoms; ++i) {
      slopes[i] += factor * value[i] * (support[i] - q);
    }
  }

  OnnxGraph::Value q_in_onnx(OnnxGraph& graph, const OnnxGraph::Value& logits) const {
    Tensor returns{"support", {atoms, 1}, {}};
    for (int i = 0; i < atoms; ++i) returns.values.push_back(support[i]);
    const auto probabilities = graph.apply("Softmax", {logits}, {{"axis", {2}, true}});
    return graph.apply("MatMul", {probabilities, graph.constant(returns)});
  }

  Support support;
  int atoms;
};

}  // namespace qrush
