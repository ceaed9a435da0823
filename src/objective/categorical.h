#pragma once

#include <algorithm>
#include <span>

#include "math/losses.h"
#include "math/softmax.h"
#include "nn/onnx_graph.h"
#include "qrush/config.h"

namespace qrush {

/// The network gives the logits of a distribution over evenly spaced returns (C51; Bellemare,
/// Dabney and Munos 2017). A value is that distribution's probabilities.
struct CategoricalObjective {
  static constexpr const char* kName = "categorical";

  explicit CategoricalObjective(const Config& config)
      : lowest(static_cast<float>(config.value_min)),
        spacing((static_cast<float>(config.value_max) - lowest) /
                static_cast<float>(config.atoms - 1)),
        atoms(config.atoms) {
    if (atoms < 2) throw UsageError("a categorical objective needs at least 2 atoms");
    if (spacing <= 0) throw UsageError("value_min must be below value_max");
  }

  QRUSH_HOST_DEVICE int width() const { return atoms; }

  QRUSH_HOST_DEVICE float read(std::span<const float> logits, std::span<float> value) const {
    softmax(logits, value);
    float mean_atom = 0;
    for (int i = 0; i < atoms; ++i) mean_atom += value[i] * static_cast<float>(i);
    return return_at(mean_atom);
  }

  /// The probability of each shifted atom is divided between its two neighbours.
  QRUSH_HOST_DEVICE void target(float reward, float discount, std::span<const float> next,
                                std::span<float> result) const {
    for (int i = 0; i < atoms; ++i) result[i] = 0;
    const auto last = static_cast<float>(atoms - 1);
    for (int i = 0; i < atoms; ++i) {
      const float shifted = reward + discount * return_at(static_cast<float>(i));
      // Unlike std::clamp these turn a diverged network's NaN into a place that exists.
      const float position = std::min(std::max(0.0F, (shifted - lowest) / spacing), last);
      const int below = std::min(static_cast<int>(position), atoms - 2);
      const float share_above = position - static_cast<float>(below);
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
      slopes[i] += factor * value[i] * (return_at(static_cast<float>(i)) - q);
    }
  }

  OnnxGraph::Value q_in_onnx(OnnxGraph& graph, const OnnxGraph::Value& logits) const {
    Tensor returns{"support", {atoms, 1}, {}};
    for (int i = 0; i < atoms; ++i) returns.values.push_back(return_at(static_cast<float>(i)));
    const auto probabilities = graph.apply("Softmax", {logits}, {{"axis", {2}, true}});
    return graph.apply("MatMul", {probabilities, graph.constant(returns)});
  }

  QRUSH_HOST_DEVICE float return_at(float atom) const { return lowest + atom * spacing; }

  float lowest;
  float spacing;
  int atoms;
};

}  // namespace qrush
