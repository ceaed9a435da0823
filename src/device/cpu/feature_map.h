#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/arena.h"
#include "device/cpu/layout.h"

namespace qrush::cpu {

/// One distinct input row under one tap. It is multiplied once, whichever outputs use it.
struct Product {
  uint32_t input_row;
  /// The head of a list of output rows that continues in Tap::next_user.
  uint32_t first_user;
};

constexpr uint32_t kNoUser = UINT32_MAX;

/// Before a band's first row lies one of zeros, which stands for padding. After its last lie spare
/// ones, which kernels that take several rows at once may run into.
constexpr int32_t kPaddingRow = -1;
constexpr int kSpareRows = 8;

/// How one tap of a kernel joins a band of the input to a band of the output.
struct Tap {
  std::span<Product> products;
  std::span<uint32_t> next_user;
  int product_count = 0;

  std::span<const Product> used_products() const { return products.first(product_count); }
};

/// One line of positions of a feature map, over a whole batch. Positions with equal contents
/// share one row. A band is the unit of work: it is built by one thread, in its cache.
struct alignas(64) Band {
  int row_count = 0;
  /// [observation][x]: the row at each position.
  std::span<uint32_t> rows;
  /// [row][channel], with Grid::row_floats channels.
  std::span<float> values;
  /// [row][block]: after a ReLU, a bit for each value that is not zero. Without one: every bit if
  /// a sparse layer reads them; else, in a dense layer, a bit for each gradient that is not zero.
  std::span<uint64_t> masks;
  /// Like `values`: the loss's derivatives before the ReLU, summed over a row's positions.
  std::span<float> gradients;
  /// How the rows were computed from the layer below: in a sparse layer by shared products, and in
  /// others from an input row for each [row][tap].
  std::span<Tap> taps;
  std::span<int32_t> windows;
  /// Whatever else a layer keeps for its backward pass.
  std::span<float> saved;
};

/// The input or one layer's output, for a batch.
struct FeatureMap {
  /// The channels of a block that are not zero in some row of a dense layer's output.
  uint64_t any_nonzero(int block) const {
    const int blocks = grid.blocks();
    uint64_t channels = 0;
    for (int row = 0; row < bands[0].row_count; ++row)
      channels |= bands[0].masks[row * blocks + block];
    return channels;
  }

  Grid grid;
  std::span<Band> bands;
  /// Its values have been through a ReLU.
  bool rectified = false;
};

/// A layer with the feature maps on either side of it.
struct LayerView {
  const LayerLayout& layout;
  const FeatureMap& input;
  /// For a layer of one input, that one again.
  const FeatureMap& second;
  const FeatureMap& output;
};

/// With room for `batch` observations, but nothing that depends on the kind of layer.
FeatureMap allocate_feature_map(const Grid& grid, int batch, bool with_gradients, Arena& arena);

/// One thread's working space, which serves band after band and so stays in its cache.
struct Scratch {
  Scratch(const NetworkLayout& layout, int batch, bool with_gradients, Arena& arena);

  /// What makes two positions equal: a cell's pixels, or the input rows in a window.
  std::span<uint8_t> keys;
  std::span<uint32_t> key_rows;
  /// The first key of each row.
  std::span<uint32_t> row_keys;
  std::span<uint32_t> hash_table;
  /// For each input row; all kNoUser between uses.
  std::span<uint32_t> last_user;
  /// The rows of each band under a window, and for each column of them, with its padding.
  std::span<const uint32_t*> lines;
  std::span<uint32_t> padded_line;
  /// For each column of pixels.
  std::span<uint8_t> changes;
  /// A vector for each non-zero of a band, all zero between uses, and where each row's begin.
  std::span<float> partial_sums;
  std::span<uint32_t> first_partial_sum;
};

}  // namespace qrush::cpu
