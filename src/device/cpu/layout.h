#pragma once

#include <algorithm>
#include <bit>
#include <cstring>
#include <span>
#include <vector>

#include "base/arithmetic.h"
#include "nn/architecture.h"

namespace qrush::cpu {

/// Channels are handled in blocks of this many, so that a block's non-zeros fit one bit mask and
/// its sums fit the registers.
constexpr int kBlock = 64;

/// memcpy, without its call for the few floats of a small state or head.
inline void copy_floats(const void* from, size_t count, float* to) {
  with_common_size<1, 2, 3, 4, 6, 8>(
      static_cast<int>(count), [=](auto size) { std::memcpy(to, from, size * sizeof(float)); });
}

/// The positions of a feature map, each of which holds a row of channels.
struct Grid : Shape {
  int blocks() const { return divide_up(channels, kBlock); }
  int block_channels(int block) const { return std::min(kBlock, channels - block * kBlock); }
  /// A block's channels, padded with zeros to 8, 16, 32 or 64.
  int block_width(int block) const {
    return static_cast<int>(std::bit_ceil(std::max(8U, unsigned(block_channels(block)))));
  }
  int row_floats() const { return (blocks() - 1) * kBlock + block_width(blocks() - 1); }
};

/// A layer as the engine sees it: at each output position, the bias plus one product of an input
/// row and a matrix for each tap of the kernel.
///
/// Its parameters are one matrix per output block, with a row for each (tap, input channel) and a
/// last row for the bias. A tile is the part that one input block of one tap meets; it fits the
/// first-level cache.
struct LayerLayout {
  Grid input;
  Grid output;
  int kernel_height;
  int kernel_width;
  int stride;
  /// The first layer reads its image as a grid of cells, each with its pixels as channels. Atari's
  /// 8x8 kernel of stride 4 becomes 2x2 taps on 4x4 cells, and needs no code of its own.
  int cell_height;
  int cell_width;
  bool dense;
  bool relu;
  /// A dense layer on a vector or another dense layer. Its rows pair off with those of its input.
  bool flat;
  /// Where the layer begins among all layers' parameters, and among their rows.
  size_t first_float;
  size_t first_row;

  int taps() const { return kernel_height * kernel_width; }
  int bias_row() const { return taps() * input.channels; }
  int tile_row(int tap, int input_block) const {
    return tap * input.channels + input_block * kBlock;
  }

  size_t row_index(int output_block, int row) const {
    return first_row + static_cast<size_t>(output_block) * (bias_row() + 1) + row;
  }
  size_t float_index(int output_block, int row) const {
    return first_float + static_cast<size_t>(output_block) * (bias_row() + 1) * kBlock +
           static_cast<size_t>(row) * output.block_width(output_block);
  }

  /// Whether a batch gives the layer enough arithmetic to repay waking other threads.
  bool worth_sharing(int batch) const {
    constexpr int64_t kMinMultiplyAdds = 1'500'000;
    return int64_t{batch} * output.height * output.width * bias_row() * output.channels >=
           kMinMultiplyAdds;
  }
};

/// Where every parameter of a network lies in one array of floats.
struct NetworkLayout {
  explicit NetworkLayout(const Architecture& source);

  void pack(const Weights& weights, std::span<float> packed) const;
  Weights unpack(std::span<const float> packed) const;

  Architecture architecture;
  std::vector<LayerLayout> layers;
  /// For each hidden dense layer of several blocks, the unit at each place; else empty.
  std::vector<std::vector<int>> units;
  size_t float_count = 0;
  size_t row_count = 0;
};

}  // namespace qrush::cpu
