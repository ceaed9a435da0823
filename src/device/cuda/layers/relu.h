#pragma once

#include "device/cuda/layer.h"

namespace qrush::cuda {

struct Rectify {
  /// Lets NaN through, so that a diverged network shows in the loss.
  QRUSH_HOST_DEVICE void operator()(int row, int channel) const {
    layer.output(row, channel) = layer.input(row, channel) <= 0 ? 0 : layer.input(row, channel);
  }

  LayerView layer;
};

struct GateGradients {
  QRUSH_HOST_DEVICE void operator()(int row, int channel) const {
    const bool shut = layer.input(row, channel) <= 0;
    layer.input_gradients.put(row, channel, shut ? 0 : layer.slopes(row, channel));
  }

  LayerView layer;
};

void forward(const op::Relu&, const LayerView& layer, const auto& queue) {
  queue.launch(Rectify{layer}, layer.output_rows, layer.output.columns);
}

void backward(const op::Relu&, const LayerView& layer, const auto& queue) {
  queue.launch(GateGradients{layer}, layer.output_rows, layer.output.columns);
}

}  // namespace qrush::cuda
