// The kernels of the backward pass.
// kernels.cpp includes this once for each instruction set, so it has no guard.

#include "device/cpu/row_inl.h"

HWY_BEFORE_NAMESPACE();
namespace qrush::cpu::HWY_NAMESPACE {
namespace {

// Whether no gradient at all reaches a block of a layer's outputs.
bool is_silent(const LayerView& layer, int output_block) {
  return layer.layout.dense && layer.output.any_nonzero(output_block) == 0;
}

// Whether every output that uses a product has all of this block's units off.
HWY_INLINE bool is_unheard(const RowsView& output, const uint32_t* next_user, Product product) {
  for (uint32_t user = product.first_user; user != kNoUser; user = next_user[user]) {
    if (output.mask(user) != 0) return false;
  }
  return true;
}

// The gradient that reaches a product: by the chain rule, the sum over the outputs that use it.
template <int kWidth>
HWY_INLINE Row<kWidth> product_gradient(const RowsView& output, const uint32_t* next_user,
                                        Product product) {
  auto sum = Row<kWidth>::load(output.gradients(product.first_user));
  for (uint32_t user = next_user[product.first_user]; user != kNoUser; user = next_user[user]) {
    sum.add(output.gradients(user));
  }
  return sum;
}

// An input's gradient is a sum of dot products, one for each tile that it met. Adding across a
// vector is slow, so each input keeps a whole vector of partial sums until the last tile is done.
constexpr size_t kPartialLanes = Row<kBlock>::kLanes;

template <int kWidth>
struct AddPartialSums {
  static void run(const LayerView& layer, const float* parameters, int output_y, TileIndex index,
                  const RowsView input, const Scratch& scratch) {
    const LayerLayout& layout = layer.layout;
    const Band& above = layer.output.bands[output_y];
    const RowsView output(layout.output, above, index.output_block);
    const float* tile =
        parameters +
        layout.float_index(index.output_block, layout.tile_row(index.tap, index.input_block));
    const uint32_t* next_user = above.taps[index.tap].next_user.data();
    const uint32_t* first_partial_sum = scratch.first_partial_sum.data();
    float* partial_sums = scratch.partial_sums.data();
    const bool dense = layout.dense;
    auto prefetch = prefetch_next_tap<kWidth>(layer, index, tile);
    for (const Product product : above.taps[index.tap].used_products()) {
      prefetch.some();
      if (dense && is_unheard(output, next_user, product)) continue;
      const auto gradient = product_gradient<kWidth>(output, next_user, product);
      float* partial = partial_sums + first_partial_sum[product.input_row] * kPartialLanes;
      for (uint64_t mask = input.mask(product.input_row); mask != 0; partial += kPartialLanes) {
        gradient.add_partial_dot(tile + pop_lowest_bit(mask) * kWidth, partial);
      }
    }
    prefetch.rest();
  }
};

template <int kWidth>
struct FinishPartialSums {
  static void run(const RowsView rows, int count, bool adds, float* partial) {
    const Row<kBlock>::Tag floats;
    for (int row = 0; row < count; ++row) {
      float* gradients = rows.gradients(row);
      if (!adds) Row<kWidth>::zero().store(gradients);
      for (uint64_t mask = rows.mask(row); mask != 0; partial += kPartialLanes) {
        gradients[pop_lowest_bit(mask)] +=
            hn::GetLane(hn::SumOfLanes(floats, hn::Load(floats, partial)));
        hn::Store(hn::Zero(floats), floats, partial);
      }
    }
  }
};

// With a single tile there are no sums to put off, and it is quicker to turn the tile over and take
// its rows by the outputs that have a gradient. A head has just one for each observation.
template <int kWidth>
struct InputGradientOneTile {
  static void run(const LayerView& layer, const float* parameters, int input_block) {
    const LayerLayout& layout = layer.layout;
    const float* tile = parameters + layout.float_index(0, layout.tile_row(0, input_block));
    const size_t channels = layout.input.block_channels(input_block);
    const size_t tile_width = layout.output.block_width(0);
    alignas(64) std::array<float, kBlock * kWidth> transposed;
    for (uint64_t used = layer.output.any_nonzero(0); used != 0;) {
      const size_t unit = pop_lowest_bit(used);
      copy_column<kWidth>(tile + unit, tile_width, channels, &transposed[unit * kWidth]);
    }
    const RowsView input(layout.input, layer.input.bands[0], input_block);
    const RowsView output(layout.output, layer.output.bands[0], 0);
    const bool rectified = layer.input.rectified;
    const bool adds = layout.adds_to_gradient[0];
    for (int row = 0, count = layer.input.bands[0].row_count; row < count; ++row) {
      const float* slopes = output.gradients(row);
      auto sum = weighted_sum<kWidth>(output.mask(row), transposed.data(),
                                      [slopes](size_t unit) { return slopes[unit]; });
      if (rectified) sum = sum.gated(input.values(row));
      adds ? sum.add_to(input.gradients(row)) : sum.store(input.gradients(row));
    }
  }
};

void input_gradient(const LayerView& layer, const float* parameters, int y, int input_block,
                    const Scratch& scratch) {
  const LayerLayout& layout = layer.layout;
  const int width = layout.input.block_width(input_block);
  if (layout.flat && layout.output.blocks() == 1) {
    return run_for_width<InputGradientOneTile>(width, layer, parameters, input_block);
  }
  const int row_count = layer.input.bands[y].row_count;
  const RowsView input(layout.input, layer.input.bands[y], input_block);
  uint32_t nonzeros = 0;
  for (int row = 0; row < row_count; ++row) {
    scratch.first_partial_sum[row] = nonzeros;
    nonzeros += hwy::PopCount(input.mask(row));
  }
  for (int output_y = 0; output_y < layout.output.height; ++output_y) {
    const int line = y - output_y * layout.stride;
    if (line < 0 || line >= layout.kernel_height) continue;
    for (int block = 0; block < layout.output.blocks(); ++block) {
      if (is_silent(layer, block)) continue;
      for (int tap = line * layout.kernel_width; tap < (line + 1) * layout.kernel_width; ++tap) {
        run_for_width<AddPartialSums>(layout.output.block_width(block), layer, parameters, output_y,
                                      TileIndex{tap, input_block, block}, input, scratch);
      }
    }
  }
  run_for_width<FinishPartialSums>(width, input, row_count, layout.adds_to_gradient[0],
                                   scratch.partial_sums.data());
}

// Takes products 64 at a time and turns their masks on end, so that each row of the tile is summed
// in registers over just the products that have its channel.
template <int kWidth>
class WeightGradient {
 public:
  static uint64_t run(const LayerView& layer, TileIndex tile, float* result) {
    const LayerLayout& layout = layer.layout;
    WeightGradient group(result);
    for (int y = 0; y < layout.output.height; ++y) {
      const Band& below = layer.input.bands[y * layout.stride + tile.tap / layout.kernel_width];
      const RowsView input(layout.input, below, tile.input_block);
      const RowsView output(layout.output, layer.output.bands[y], tile.output_block);
      const Tap& tap = layer.output.bands[y].taps[tile.tap];
      const uint32_t* next_user = tap.next_user.data();
      for (const Product product : tap.used_products()) {
        const uint64_t mask = input.mask(product.input_row);
        if (mask == 0 || (layout.dense && is_unheard(output, next_user, product))) continue;
        group.add(mask, input.values(product.input_row),
                  product_gradient<kWidth>(output, next_user, product));
      }
    }
    group.flush();
    return group.written_;
  }

 private:
  explicit WeightGradient(float* result) : result_(result) {}

  HWY_INLINE void add(uint64_t mask, const float* values, const Row<kWidth>& gradient) {
    masks_[count_] = mask;
    values_[count_] = values;
    gradient.store(&gradients_[count_ * kWidth]);
    if (++count_ == kBlock) flush();
  }

  HWY_NOINLINE void flush() {
    uint64_t channels = 0;
    size_t nonzeros = 0;
    for (size_t i = 0; i < count_; ++i) {
      channels |= masks_[i];
      nonzeros += hwy::PopCount(masks_[i]);
    }
    if (kPairsPay<kWidth> && ~channels == 0 && nonzeros >= kMinNonzerosForPairs * count_) {
      for (size_t channel = 0; channel < kBlock; channel += 2) {
        const auto sums = two_full_sums<kWidth>(count_, gradients_.data(), [&](size_t i) {
          return std::pair(values_[i][channel], values_[i][channel + 1]);
        });
        write(sums[0], channel);
        write(sums[1], channel + 1);
      }
    } else {
      std::fill(masks_.begin() + count_, masks_.end(), 0);
      transpose_bits(masks_);
      for (uint64_t pending = channels; pending != 0;) {
        const size_t channel = pop_lowest_bit(pending);
        const auto value = [&](size_t i) { return values_[i][channel]; };
        write(weighted_sum<kWidth>(masks_[channel], gradients_.data(), value), channel);
      }
    }
    written_ |= channels;
    count_ = 0;
  }

  HWY_INLINE void write(const Row<kWidth>& sum, size_t channel) const {
    float* row = opaque(result_ + channel * kWidth);
    (written_ >> channel & 1) != 0 ? sum.add_to(row) : sum.store(row);
  }

  alignas(64) std::array<float, kBlock * kWidth> gradients_;
  alignas(64) std::array<uint64_t, kBlock> masks_;
  std::array<const float*, kBlock> values_;
  size_t count_ = 0;
  float* result_;
  uint64_t written_ = 0;
};

uint64_t weight_gradient(const LayerView& layer, TileIndex tile, float* gradient) {
  if (is_silent(layer, tile.output_block)) return 0;
  return run_for_width<WeightGradient>(layer.layout.output.block_width(tile.output_block), layer,
                                       tile, gradient);
}

void gate(const Grid& grid, const Band& band) {
  const float* values = band.values.data();
  float* HWY_RESTRICT gradients = band.gradients.data();
  const size_t count = static_cast<size_t>(band.row_count) * grid.row_floats();
  const hn::CappedTag<float, 8> floats;
  for (size_t i = 0; i < count; i += hn::Lanes(floats)) {
    const auto shut = hn::Eq(hn::Load(floats, values + i), hn::Zero(floats));
    hn::Store(hn::IfThenZeroElse(shut, hn::Load(floats, gradients + i)), floats, gradients + i);
  }
}

template <int kWidth>
struct BiasGradient {
  static void run(const FeatureMap& map, int block, float* result) {
    auto sum = Row<kWidth>::zero();
    for (const Band& band : map.bands) {
      const RowsView rows(map.grid, band, block);
      for (int row = 0; row < band.row_count; ++row) sum.add(rows.gradients(row));
    }
    sum.store(result);
  }
};

void bias_gradient(const LayerView& layer, int output_block, float* gradient) {
  run_for_width<BiasGradient>(layer.layout.output.block_width(output_block), layer.output,
                              output_block, gradient);
}

}  // namespace
}  // namespace qrush::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
