#pragma once

#include <cmath>

#include "device/cuda/layer.h"

namespace qrush::cuda {

/// Saves the tap that each value came from.
struct FindMaxima {
  QRUSH_HOST_DEVICE void operator()(int row, int channel) const {
    float largest = -INFINITY;
    int winner = 0;
    for (int tap = 0; tap < layer.geometry.taps(); ++tap) {
      const int source = layer.geometry.under(row, tap);
      if (source == Geometry::kPadding) continue;
      const float value = layer.input(source, channel);
      // NaN wins, so that a diverged network shows in the loss.
      if (value > largest || std::isnan(value)) {
        largest = value;
        winner = tap;
      }
    }
    layer.output(row, channel) = largest;
    layer.saved(row, channel) = static_cast<float>(winner);
  }

  LayerView layer;
};

struct RouteToMaxima {
  QRUSH_HOST_DEVICE void operator()(int row, int channel) const {
    float sum = 0;
    layer.geometry.for_each_cover(row, [&](int window, int tap) {
      if (layer.saved(window, channel) == static_cast<float>(tap))
        sum += layer.slopes(window, channel);
    });
    layer.input_gradients.put(row, channel, sum);
  }

  LayerView layer;
};

inline int saved_floats(const op::MaxPool&, const Geometry& geometry) {
  return geometry.output.channels;
}

void forward(const op::MaxPool&, const LayerView& layer, const auto& queue) {
  queue.launch(FindMaxima{layer}, layer.output_rows, layer.output.columns);
}

void backward(const op::MaxPool&, const LayerView& layer, const auto& queue) {
  queue.launch(RouteToMaxima{layer}, layer.input_rows, layer.input.columns);
}

}  // namespace qrush::cuda
