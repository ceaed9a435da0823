#pragma once

#include <span>

#include "math/losses.h"
#include "nn/onnx_graph.h"
#include "qrush/config.h"

namespace qrush {

/// The network gives Q itself (Mnih et al. 2015). objective.h says what each member is for.
struct ScalarObjective {
  static constexpr const char* kName = "scalar";

  explicit ScalarObjective(const Config& config) : kind(config.loss) {}

  QRUSH_HOST_DEVICE static int width() { return 1; }

  QRUSH_HOST_DEVICE static float read(std::span<const float> outputs, std::span<float> value) {
    return value[0] = outputs[0];
  }

  QRUSH_HOST_DEVICE static void target(float reward, float discount, std::span<const float> next,
                                       std::span<float> result) {
    result[0] = reward + discount * next[0];
  }

  QRUSH_HOST_DEVICE PredictionLoss loss(std::span<const float> outputs,
                                        std::span<const float> wanted,
                                        std::span<float> slopes) const {
    const SampleLoss found = kind == Loss::kHuber ? huber_loss(outputs[0], wanted[0])
                                                  : squared_loss(outputs[0], wanted[0]);
    slopes[0] = found.slope;
    return {found.value, outputs[0] - wanted[0]};
  }

  QRUSH_HOST_DEVICE static void add_q_slopes(float factor, std::span<const float> /*value*/,
                                             float /*q*/, std::span<float> slopes) {
    slopes[0] += factor;
  }

  static OnnxGraph::Value q_in_onnx(OnnxGraph& /*graph*/, const OnnxGraph::Value& outputs) {
    return outputs;
  }

  Loss kind;
};

}  // namespace qrush
