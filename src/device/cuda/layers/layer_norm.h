#pragma once

#include <cmath>

#include "device/cuda/layer.h"

namespace qrush::cuda {

/// A row's saved floats are its mean and one over its standard deviation.
struct NormView : LayerView {
  QRUSH_HOST_DEVICE float normalized(int row, int channel) const {
    return (input(row, channel) - saved(row, 0)) * saved(row, 1);
  }
  QRUSH_HOST_DEVICE float weighted_slope(int row, int channel) const {
    return slopes(row, channel) * parameters(channel, 0);
  }
  template <class Term>
  QRUSH_HOST_DEVICE float mean_over_channels(const Term& term) const {
    float sum = 0;
    for (int channel = 0; channel < input.columns; ++channel) sum += term(channel);
    return sum / static_cast<float>(input.columns);
  }
};

struct MeasureRows {
  QRUSH_HOST_DEVICE void operator()(int row, int /*column*/) const {
    const float mean = layer.mean_over_channels([&](int c) { return layer.input(row, c); });
    const float variance = layer.mean_over_channels(
        [&](int c) { return (layer.input(row, c) - mean) * (layer.input(row, c) - mean); });
    layer.saved(row, 0) = mean;
    layer.saved(row, 1) = 1 / std::sqrt(variance + op::LayerNorm::kEpsilon);
  }

  NormView layer;
};

struct Normalize {
  QRUSH_HOST_DEVICE void operator()(int row, int channel) const {
    layer.output(row, channel) = layer.normalized(row, channel) * layer.parameters(channel, 0) +
                                 layer.parameters(channel, 1);
  }

  NormView layer;
};

/// The parts of a row's slopes that change no output: what all channels share, and what follows
/// their normalised values.
struct MeasureSlopes {
  QRUSH_HOST_DEVICE void operator()(int row, int part) const {
    layer.spare(row, part) = layer.mean_over_channels([&](int c) {
      return layer.weighted_slope(row, c) * (part == 0 ? 1 : layer.normalized(row, c));
    });
  }

  NormView layer;
};

struct Denormalize {
  QRUSH_HOST_DEVICE void operator()(int row, int channel) const {
    const float rest = layer.weighted_slope(row, channel) - layer.spare(row, 0) -
                       layer.spare(row, 1) * layer.normalized(row, channel);
    layer.input_gradients.put(row, channel, rest * layer.saved(row, 1));
  }

  NormView layer;
};

/// A group for each channel's weight, and one for its bias.
struct SumNormGradients {
  QRUSH_HOST_DEVICE int terms(int /*group*/) const { return layer.output_rows; }
  QRUSH_HOST_DEVICE float term(int group, int row) const {
    return layer.slopes(row, group / 2) * (group % 2 == 0 ? layer.normalized(row, group / 2) : 1);
  }
  QRUSH_HOST_DEVICE void finish(int group, float sum) const {
    layer.parameter_gradients(group / 2, group % 2) = sum;
  }

  NormView layer;
};

inline int saved_floats(const op::LayerNorm&, const Geometry& /*geometry*/) { return 2; }

void forward(const op::LayerNorm&, const LayerView& layer, const auto& queue) {
  queue.launch(MeasureRows{{layer}}, layer.output_rows, 1);
  queue.launch(Normalize{{layer}}, layer.output_rows, layer.output.columns);
}

void backward(const op::LayerNorm&, const LayerView& layer, const auto& queue) {
  queue.aside().reduce(SumNormGradients{{layer}}, 2 * layer.output.columns);
  queue.launch(MeasureSlopes{{layer}}, layer.output_rows, 2);
  queue.launch(Denormalize{{layer}}, layer.output_rows, layer.output.columns);
}

}  // namespace qrush::cuda
