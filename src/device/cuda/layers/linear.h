#pragma once

#include "device/cuda/layer.h"

namespace qrush::cuda {

/// A *patch* is what an output row's window covers, as [tap][channel], and then a 1 for the bias.
/// Each call cuts one Quad, so that its place is worked out only once.
struct CutPatches {
  struct alignas(16) Quad {
    float values[4];
  };

  QRUSH_HOST_DEVICE void operator()(int row, int quad) const {
    const Geometry& geometry = layer.geometry;
    const int channels = geometry.input.channels;
    const int first = 4 * quad;
    Quad cut{};
    if (channels % 4 != 0 || first >= geometry.fan_in) {
      for (int i = 0; i < 4; ++i) cut.values[i] = value(row, first + i);
    } else if (const int source = geometry.under(row, first / channels);
               source != Geometry::kPadding) {
      cut = reinterpret_cast<const Quad&>(layer.input(source, first % channels));
    }
    reinterpret_cast<Quad&>(layer.saved(row, first)) = cut;
  }

  QRUSH_HOST_DEVICE float value(int row, int column) const {
    const Geometry& geometry = layer.geometry;
    if (column >= geometry.fan_in) return column == geometry.fan_in ? 1 : 0;
    const int source = geometry.under(row, column / geometry.input.channels);
    return source == Geometry::kPadding ? 0 : layer.input(source, column % geometry.input.channels);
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
  queue.launch(CutPatches{layer}, layer.output_rows, columns / 4);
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
