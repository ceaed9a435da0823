#pragma once

#include <algorithm>
#include <array>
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
  uint64_t block_mask(int block) const { return ~uint64_t{0} >> (kBlock - block_channels(block)); }
  int row_floats() const { return (blocks() - 1) * kBlock + block_width(blocks() - 1); }
};

/// An operation as the engine sees it, together with a ReLU that alone reads it.
///
/// Its parameters are one matrix per output block, with a row for each of a channel's weights and a
/// last row for the bias. A Linear's rows are by (tap, input channel). A tile is the part that one
/// input block of one tap meets; it fits the first-level cache.
struct LayerLayout {
  OperationKind kind;
  Grid input;
  Grid output;
  int kernel_height;
  int kernel_width;
  int stride;
  int padding;
  /// The first layer reads its image as a grid of cells, each with its pixels as channels. Atari's
  /// 8x8 kernel of stride 4 becomes 2x2 taps on 4x4 cells, and needs no code of its own.
  int cell_height;
  int cell_width;
  bool dense;
  bool relu;
  int weight_rows;

  /// Its place in the architecture.
  int operation = 0;
  /// Feature maps: 0 is the network's input, and n the output of the n-th layer.
  std::vector<int> inputs{};
  std::array<bool, 2> adds_to_gradient{};
  /// The layers that read this one.
  std::vector<int> readers{};
  bool has_sparse_reader = false;
  /// It reads a vector or a dense layer, so its rows pair off with those of its input.
  bool flat = false;
  /// Where the layer begins among all layers' parameters, and among their rows.
  size_t first_float = 0;
  size_t first_row = 0;

  bool has_parameters() const { return weight_rows > 0; }
  bool is_linear() const { return std::holds_alternative<op::Linear>(kind); }
  bool is_sparse_linear() const { return is_linear() && padding == 0; }
  bool reads_input() const { return inputs.front() == 0; }
  bool has_row_per_observation() const { return dense || flat; }

  /// The input band under one line of the kernel at output band `y`. It may lie in the padding.
  int input_line(int y, int line) const { return y * stride + line - padding; }
  /// The first line that does not, and the end of those.
  std::pair<int, int> lines_inside(int y) const {
    const int top = input_line(y, 0);
    return {std::max(0, -top), std::min(kernel_height, input.height - top)};
  }

  int taps() const { return kernel_height * kernel_width; }
  int bias_row() const { return weight_rows; }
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
    constexpr int kMultiplyAddsPerMove = 16;
    const int per_value = is_linear() ? weight_rows : kMultiplyAddsPerMove;
    return batch * output.positions() * output.channels * per_value >= kMinMultiplyAdds;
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

 private:
  void add_layer(int place, std::span<const int> map_of_value);
  void note_readers(size_t index);
};

}  // namespace qrush::cpu
