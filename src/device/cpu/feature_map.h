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
  /// [row][block]: a bit for each value that is not zero; in the head, for each such gradient.
  std::span<uint64_t> masks;
  /// Like `values`: the loss's derivatives before the ReLU, summed over a row's positions.
  std::span<float> gradients;
  /// How the rows were computed from the layer below.
  std::span<Tap> taps;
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
};

/// The input and then each layer's output, with room for `batch` observations.
std::vector<FeatureMap> allocate_feature_maps(const NetworkLayout& layout, int batch,
                                              bool with_gradients, Arena& arena);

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
  /// For each column of pixels.
  std::span<uint8_t> changes;
  /// A vector for each non-zero of a band, all zero between uses, and where each row's begin.
  std::span<float> partial_sums;
  std::span<uint32_t> first_partial_sum;
};

}  // namespace qrush::cpu
