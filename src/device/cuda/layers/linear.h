#pragma once

#include "device/cuda/layer.h"

namespace qrush::cuda {

/// A *patch* is what an output row's window covers, as [tap][channel], and then a 1 for the bias.
struct CutPatches {
  QRUSH_HOST_DEVICE void operator()(int row, int column) const {
    const Geometry& geometry = layer.geometry;
    float value = column == geometry.fan_in ? 1 : 0;
    if (column < geometry.fan_in) {
      const int source = geometry.under(row, column / geometry.input.channels);
      if (source != Geometry::kPadding)
        value = layer.input(source, column % geometry.input.channels);
    }
    layer.saved(row, column) = value;
  }

  LayerView layer;
};

/// CutPatches backward.
struct FoldPatches {
  QRUSH_HOST_DEVICE void operator()(int row, int channel) const {
    float sum = 0;
    layer.geometry.for_each_cover(row, [&](int patch, int tap) {
      sum += layer.spare(patch, tap * layer.geometry.input.channels + channel);
    });
    layer.input_gradients.put(row, channel, sum);
  }

  LayerView layer;
};

inline int saved_floats(const op::Linear&, const Geometry& geometry) { return geometry.columns; }

void forward(const op::Linear& linear, const LayerView& layer, const auto& queue) {
  const int columns = layer.geometry.columns;
  queue.launch(CutPatches{layer}, layer.output_rows, columns);
  queue.multiply({{layer.saved.values},
                  {layer.parameters.values, true},
                  layer.output.values,
                  layer.output_rows,
                  columns,
                  linear.channels});
}

void backward(const op::Linear& linear, const LayerView& layer, const auto& queue) {
  const int columns = layer.geometry.columns;
  queue.aside().multiply({{layer.slopes.values, true},
                          {layer.saved.values},
                          layer.parameter_gradients.values,
                          linear.channels,
                          layer.output_rows,
                          columns});
  if (layer.input_gradients.to.values == nullptr) return;
  queue.multiply({{layer.slopes.values},
                  {layer.parameters.values},
                  layer.spare.values,
                  layer.output_rows,
                  linear.channels,
                  columns});
  queue.launch(FoldPatches{layer}, layer.input_rows, layer.input.columns);
}

}  // namespace qrush::cuda
