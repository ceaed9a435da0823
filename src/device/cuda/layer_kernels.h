#pragma once

#include <cstddef>
#include <cstdint>

#include "base/host_device.h"
#include "nn/architecture.h"

// The element-wise work around a layer's matrix products. Like every kernel, each is a functor that
// is called once for each (row, column) of its result, in any order.
//
// A layer's input is laid out as *patches*: a row for each observation and output position, holding
// what the kernel covers there and then a 1, which meets the bias. Outputs are [observation][y][x]
// [channel] and are kept from before the ReLU, which the kernels that read them apply.

namespace qrush::cuda {

struct Geometry {
  struct Position {
    int observation;
    int y;
    int x;
  };

  QRUSH_HOST_DEVICE static Position position(int row, const Shape& map) {
    return {row / (map.height * map.width), row / map.width % map.height, row % map.width};
  }

  QRUSH_HOST_DEVICE static size_t row(const Position& at, const Shape& map) {
    return (static_cast<size_t>(at.observation) * map.height + at.y) * map.width + at.x;
  }

  /// The input position under one tap of the patch in `patch_row`.
  QRUSH_HOST_DEVICE Position under(int patch_row, int tap) const {
    const Position at = position(patch_row, output);
    return {at.observation, at.y * stride + tap / kernel_width, at.x * stride + tap % kernel_width};
  }

  Shape input;
  Shape output;
  int kernel_width;
  int taps;
  int stride;
  int fan_in;
  /// Of patches and of weights: the inputs, the bias, and zeros up to a size that suits the GEMM.
  int columns;
};

/// The first layer's patches, in the order [channel][tap], as frames lie.
struct CutFrames {
  QRUSH_HOST_DEVICE void operator()(int row, int column) const {
    float value = column == layer.fan_in ? 1 : 0;
    if (column < layer.fan_in) {
      const Geometry::Position at = layer.under(row, column % layer.taps);
      const int channel = column / layer.taps;
      const size_t frame = at.observation * input.frames + channel / input.frame.channels;
      const uint8_t* bytes = frames + frame * frame_stride_bytes;
      const size_t i = Geometry::row({channel % input.frame.channels, at.y, at.x}, input.frame);
      value = input.pixels ? static_cast<float>(bytes[i]) * (1.0F / 255)
                           : reinterpret_cast<const float*>(bytes)[i];
    }
    patches[static_cast<size_t>(row) * layer.columns + column] = value;
  }

  Geometry layer;
  Input input;
  const uint8_t* frames;
  size_t frame_stride_bytes;
  float* patches;
};

/// A later layer's patches, in the order [tap][channel], as the outputs below lie.
struct CutPatches {
  QRUSH_HOST_DEVICE void operator()(int row, int column) const {
    float value = column == layer.fan_in ? 1 : 0;
    if (column < layer.fan_in) {
      const int channels = layer.input.channels;
      const size_t source = Geometry::row(layer.under(row, column / channels), layer.input);
      value = below[source * channels + column % channels];
      if (value <= 0) value = 0;  // Lets NaN through, so that a diverged network shows in the loss.
    }
    patches[static_cast<size_t>(row) * layer.columns + column] = value;
  }

  Geometry layer;
  const float* below;
  float* patches;
};

/// CutPatches backward. Each input gathers from the patches that hold it, so sums have one order.
struct FoldPatches {
  QRUSH_HOST_DEVICE void operator()(int row, int channel) const {
    const size_t index = static_cast<size_t>(row) * layer.input.channels + channel;
    const Geometry::Position at = Geometry::position(row, layer.input);
    const int kernel_height = below[index] <= 0 ? 0 : layer.taps / layer.kernel_width;
    float sum = 0;
    for (int y = last_cover(at.y, layer.output.height); y >= 0; --y) {
      const int line = at.y - y * layer.stride;
      if (line >= kernel_height) break;
      for (int x = last_cover(at.x, layer.output.width); x >= 0; --x) {
        const int offset = at.x - x * layer.stride;
        if (offset >= layer.kernel_width) break;
        const size_t patch = Geometry::row({at.observation, y, x}, layer.output);
        const int tap = line * layer.kernel_width + offset;
        sum += patch_gradients[patch * layer.columns + tap * layer.input.channels + channel];
      }
    }
    below_gradients[index] = sum;
  }

  /// The last output whose kernel begins at or before `input`.
  QRUSH_HOST_DEVICE int last_cover(int input, int outputs) const {
    return input / layer.stride < outputs ? input / layer.stride : outputs - 1;
  }

  Geometry layer;
  const float* patch_gradients;
  const float* below;
  float* below_gradients;
};

/// result = offsets + values * noise, over a dense layer's weights. `offsets` may be null.
struct ApplyNoise {
  QRUSH_HOST_DEVICE void operator()(int unit, int column) const {
    const size_t i = static_cast<size_t>(unit) * columns + column;
    const float noise = input_factors[column] * output_factors[unit];
    result[i] = (offsets == nullptr ? 0 : offsets[i]) + values[i] * noise;
  }

  int columns;
  const float* input_factors;
  const float* output_factors;
  const float* offsets;
  const float* values;
  float* result;
};

}  // namespace qrush::cuda
