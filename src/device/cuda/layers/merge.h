#pragma once

#include <concepts>

#include "device/cuda/layer.h"

namespace qrush::cuda {

/// The second input's channels lie from `offset` on in the output: over the first's in a sum, and
/// after them in a join.
struct Merge {
  QRUSH_HOST_DEVICE void operator()(int row, int channel) const {
    layer.output(row, channel) = (channel < layer.input.columns ? layer.input(row, channel) : 0) +
                                 (channel >= offset ? layer.second(row, channel - offset) : 0);
  }

  LayerView layer;
  int offset;
};

/// Gives one input its part of the output's gradients.
struct Unmerge {
  QRUSH_HOST_DEVICE void operator()(int row, int channel) const {
    sink.put(row, channel, slopes(row, offset + channel));
  }

  Matrix<const float> slopes;
  int offset;
  GradientSink sink;
};

template <class Kind>
concept Merging = std::same_as<Kind, op::Add> || std::same_as<Kind, op::Join>;

void forward(const Merging auto&, const LayerView& layer, const auto& queue) {
  const int offset = layer.output.columns - layer.second.columns;
  queue.launch(Merge{layer, offset}, layer.output_rows, layer.output.columns);
}

void backward(const Merging auto&, const LayerView& layer, const auto& queue) {
  const int offset = layer.output.columns - layer.second.columns;
  queue.launch(Unmerge{layer.slopes, 0, layer.input_gradients}, layer.output_rows,
               layer.input.columns);
  queue.launch(Unmerge{layer.slopes, offset, layer.second_gradients}, layer.output_rows,
               layer.second.columns);
}

}  // namespace qrush::cuda
