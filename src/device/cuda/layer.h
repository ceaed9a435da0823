#pragma once

#include <cstddef>
#include <cstdint>

#include "base/host_device.h"
#include "nn/operation.h"

// What the files of layers/ share. Each has its operation's kernels, and overloads of
//
//     void forward(const op::Kind&, const LayerView&, const auto& queue)
//     void backward(const op::Kind&, const LayerView&, const auto& queue)
//     int saved_floats(const op::Kind&, const Geometry&)      if it keeps anything between the two
//
// A kernel is a functor that is called once for each (row, column) of its result, in any order. A
// reduction has, for each group, a number of `terms`, each `term`, and what to do with their sum.
// Values are laid out as [observation][y][x][channel], so a *row* is one position of one
// observation.

namespace qrush::cuda {

/// result = left * right, on packed row-major matrices; `rows` by `depth` times `depth` by
/// `columns`. A transposed one is stored the other way round.
struct Product {
  struct Factor {
    const float* values;
    bool transposed = false;
  };

  Factor left;
  Factor right;
  float* result;
  int rows;
  int depth;
  int columns;
};

struct Geometry {
  static constexpr int kPadding = -1;

  QRUSH_HOST_DEVICE int taps() const { return window.height * window.width; }

  /// The input row under one tap of an output row's window, or kPadding.
  QRUSH_HOST_DEVICE int under(int output_row, int tap) const {
    const int line = output_row / output.width;
    const int y = line % output.height * window.stride + tap / window.width - window.padding;
    const int x = output_row % output.width * window.stride + tap % window.width - window.padding;
    if (y < 0 || y >= input.height || x < 0 || x >= input.width) return kPadding;
    return (line / output.height * input.height + y) * input.width + x;
  }

  /// Calls `visit(output row, tap)` for each window that holds an input row. Gradients are gathered
  /// this way, rather than scattered, so that their sums have one order.
  template <class Visit>
  QRUSH_HOST_DEVICE void for_each_cover(int input_row, const Visit& visit) const {
    const int first_line = input_row / input.width / input.height * output.height;
    const int padded_y = input_row / input.width % input.height + window.padding;
    const int padded_x = input_row % input.width + window.padding;
    for (int y = last_cover(padded_y, output.height); y >= 0; --y) {
      const int line = padded_y - y * window.stride;
      if (line >= window.height) break;
      for (int x = last_cover(padded_x, output.width); x >= 0; --x) {
        const int offset = padded_x - x * window.stride;
        if (offset >= window.width) break;
        visit((first_line + y) * output.width + x, line * window.width + offset);
      }
    }
  }

  /// The last output whose window begins at or before `padded`.
  QRUSH_HOST_DEVICE int last_cover(int padded, int outputs) const {
    return padded / window.stride < outputs ? padded / window.stride : outputs - 1;
  }

  Shape input;
  Shape output;
  Window window;
  int fan_in;
  /// Of the parameters, which have a row for each output channel: its weights, its bias, and zeros
  /// up to a size that suits the GEMM.
  int columns;
};

/// An array of [row][column].
template <class T>
struct Matrix {
  QRUSH_HOST_DEVICE T& operator()(int row, int column) const {
    return values[static_cast<size_t>(row) * columns + column];
  }

  T* values;
  int columns;
};

/// Where an input's gradient goes. The network's own input has none.
struct GradientSink {
  QRUSH_HOST_DEVICE void put(int row, int channel, float gradient) const {
    if (to.values != nullptr) to(row, channel) = adds ? to(row, channel) + gradient : gradient;
  }

  Matrix<float> to;
  bool adds;
};

/// One operation's memory, for one batch.
struct LayerView {
  Geometry geometry;
  int input_rows;
  int output_rows;
  Matrix<const float> input;
  Matrix<const float> second;
  Matrix<float> output;
  Matrix<float> saved;
  Matrix<const float> parameters;

  // Only backward.
  Matrix<const float> slopes;
  GradientSink input_gradients;
  GradientSink second_gradients;
  Matrix<float> parameter_gradients;
  /// As large as `saved`, and shared by all operations.
  Matrix<float> spare;
};

/// For each output row.
template <class Kind>
int saved_floats(const Kind& /*operation*/, const Geometry& /*geometry*/) {
  return 0;
}

}  // namespace qrush::cuda
