#include "device/cpu/kernels.h"

#include <array>
#include <bit>
#include <cmath>

#include "device/cpu/sharing.h"

// Highway compiles the rest of this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "device/cpu/kernels.cpp"
#include <hwy/foreach_target.h>  // Must come before highway.h.
#include <hwy/highway.h>

#include "device/cpu/row_inl.h"

HWY_BEFORE_NAMESPACE();
namespace qrush::cpu::HWY_NAMESPACE {
namespace {

void load_cells(const LayerLayout& first, const Scratch& scratch, Band& band) {
  const int key_bytes = cell_key_bytes(first);
  const int row_floats = first.input.row_floats();
  for (int row = 0; row < band.row_count; ++row) {
    const uint8_t* pixels = &scratch.keys[static_cast<size_t>(scratch.row_keys[row]) * key_bytes];
    float* values = &band.values[static_cast<size_t>(row) * row_floats];
    const hn::CappedTag<float, 8> floats;
    const hn::Rebind<int32_t, decltype(floats)> integers;
    const hn::Rebind<uint8_t, decltype(floats)> bytes;
    for (size_t i = 0; i < static_cast<size_t>(key_bytes); i += hn::Lanes(floats)) {
      const auto levels =
          hn::ConvertTo(floats, hn::PromoteTo(integers, hn::LoadU(bytes, pixels + i)));
      hn::Store(hn::Mul(levels, hn::Set(floats, 1.0F / 255)), floats, values + i);
    }
  }
}

template <int kWidth>
struct MaskNonzeros {
  static void run(const Grid& grid, const float* source, Band& band, int block) {
    const RowsView rows(grid, band, block);
    const size_t row_floats = grid.row_floats();
    const size_t count = band.row_count;
    for (size_t row = 0; row < count; ++row) {
      rows.mask(row) = Row<kWidth>::load(source + row * row_floats + block * kBlock).nonzero_mask();
    }
  }
};

void mask_nonzeros(const Grid& grid, const float* rows, Band& band) {
  for (int block = 0; block < grid.blocks(); ++block) {
    run_for_width<MaskNonzeros>(grid.block_width(block), grid, rows, band, block);
  }
}

// Whether no gradient at all reaches a block of a layer's outputs.
bool is_silent(const LayerView& layer, int output_block) {
  return layer.layout.dense && layer.output.any_nonzero(output_block) == 0;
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

// Fetches the rows of a tile that a tap will use, a few at a time during the work on the tile
// before. A dense layer's tiles lie beyond the core's own caches, and are read too unevenly for the
// hardware to guess.
template <int kWidth>
class TilePrefetch {
 public:
  TilePrefetch() = default;
  TilePrefetch(const float* tile, const Tap& tap, const RowsView& input) : tile_(tile) {
    for (const Product product : tap.used_products()) rows_ |= input.mask(product.input_row);
  }

  HWY_INLINE void some() {
    for (int i = 0; i < 2 && rows_ != 0; ++i)
      prefetch_row<kWidth>(tile_ + pop_lowest_bit(rows_) * kWidth);
  }

  HWY_INLINE void rest() {
    while (rows_ != 0) some();
  }

 private:
  const float* tile_ = nullptr;
  uint64_t rows_ = 0;
};

template <int kWidth>
HWY_INLINE TilePrefetch<kWidth> prefetch_next_tap(const LayerView& layer, TileIndex index,
                                                  const float* tile) {
  const LayerLayout& layout = layer.layout;
  const int tap = index.tap + 1;
  if (!layout.dense || tap == layout.taps()) return {};
  const RowsView input(layout.input, layer.input.bands[tap / layout.kernel_width],
                       index.input_block);
  return {tile + layout.input.channels * kWidth, layer.output.bands[0].taps[tap], input};
}

template <int kWidth>
struct Forward {
  static void run(const LayerView& layer, const float* parameters, int y, int output_block) {
    const LayerLayout& layout = layer.layout;
    const Band& band = layer.output.bands[y];
    const int row_count = band.row_count;
    const RowsView output(layout.output, band, output_block);
    const float* matrix = parameters + layout.float_index(output_block, 0);

    const auto bias = Row<kWidth>::load(matrix + static_cast<size_t>(layout.bias_row()) * kWidth);
    for (int row = 0; row < row_count; ++row) bias.store(output.values(row));

    for (int tap = 0; tap < layout.taps(); ++tap) {
      const Band& below = layer.input.bands[y * layout.stride + tap / layout.kernel_width];
      for (int block = 0; block < layout.input.blocks(); ++block) {
        const float* tile = matrix + static_cast<size_t>(layout.tile_row(tap, block)) * kWidth;
        add_tile(RowsView(layout.input, below, block), layout.input.block_channels(block), tile,
                 band.taps[tap], output,
                 prefetch_next_tap<kWidth>(layer, {tap, block, output_block}, tile));
      }
    }

    if (!layout.relu) return;
    for (int row = 0; row < row_count; ++row) {
      const auto rectified = Row<kWidth>::load(output.values(row)).relu();
      rectified.store(output.values(row));
      output.mask(row) = rectified.nonzero_mask();
    }
  }

  // How a row is summed depends on that row alone, so its bits are the same in any batch.
  static HWY_INLINE void add_tile(const RowsView input, size_t channels, const float* tile,
                                  const Tap& tap, const RowsView output,
                                  TilePrefetch<kWidth> prefetch) {
    const uint32_t* next_user = tap.next_user.data();
    const Product* unpaired = nullptr;
    for (const Product& product : tap.used_products()) {
      prefetch.some();
      const uint64_t mask = input.mask(product.input_row);
      if (mask == 0) continue;
      const float* values = input.values(product.input_row);
      if (!kPairsPay<kWidth> || hwy::PopCount(mask) < kMinNonzerosForPairs) {
        const auto sum = weighted_sum<kWidth>(mask, tile, [values](size_t c) { return values[c]; });
        add_to_users(sum, product, next_user, output);
      } else if (unpaired == nullptr) {
        unpaired = &product;
      } else {
        const auto sums = pair(input.values(unpaired->input_row), values, channels, tile);
        add_to_users(sums[0], *std::exchange(unpaired, nullptr), next_user, output);
        add_to_users(sums[1], product, next_user, output);
      }
    }
    if (unpaired != nullptr) {
      const float* values = input.values(unpaired->input_row);
      add_to_users(pair(values, values, channels, tile)[0], *unpaired, next_user, output);
    }
    prefetch.rest();
  }

  static HWY_INLINE auto pair(const float* a, const float* b, size_t channels, const float* tile) {
    return two_full_sums<kWidth>(channels, tile, [=](size_t c) { return std::pair(a[c], b[c]); });
  }

  static HWY_INLINE void add_to_users(const Row<kWidth>& sum, Product product,
                                      const uint32_t* next_user, const RowsView& output) {
    for (uint32_t user = product.first_user; user != kNoUser; user = next_user[user]) {
      sum.add_to(output.values(user));
    }
  }
};

void forward(const LayerView& layer, const float* parameters, int y, int output_block) {
  run_for_width<Forward>(layer.layout.output.block_width(output_block), layer, parameters, y,
                         output_block);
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
      if (dense && output.mask(product.first_user) == 0) continue;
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
  static void run(const RowsView rows, int count, float* partial) {
    const Row<kBlock>::Tag floats;
    for (int row = 0; row < count; ++row) {
      float* gradients = rows.gradients(row);
      Row<kWidth>::zero().store(gradients);
      for (uint64_t mask = rows.mask(row); mask != 0; partial += kPartialLanes) {
        gradients[pop_lowest_bit(mask)] =
            hn::GetLane(hn::SumOfLanes(floats, hn::Load(floats, partial)));
        hn::Store(hn::Zero(floats), floats, partial);
      }
    }
  }
};

void input_gradient(const LayerView& layer, const float* parameters, int y, int input_block,
                    const Scratch& scratch) {
  const LayerLayout& layout = layer.layout;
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
  run_for_width<FinishPartialSums>(layout.input.block_width(input_block), input, row_count,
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
        if (mask == 0 || (layout.dense && output.mask(product.first_user) == 0)) continue;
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

float sum_of_squares(const float* rows, uint64_t row_mask, int width) {
  const hn::CappedTag<float, 8> floats;
  auto total = hn::Zero(floats);
  while (row_mask != 0) {
    const float* row = rows + pop_lowest_bit(row_mask) * width;
    auto sum = hn::Zero(floats);
    for (size_t i = 0; i < static_cast<size_t>(width); i += hn::Lanes(floats)) {
      const auto values = hn::Load(floats, row + i);
      sum = hn::MulAdd(values, values, sum);
    }
    total = hn::Add(total, sum);
  }
  return hn::GetLane(hn::SumOfLanes(floats, total));
}

HWY_NOINLINE void catch_up(const ParameterRows& rows, int row) {
  const uint32_t steps = rows.idle_steps[row] - kStepsUntilAsleep;
  const auto mean_decay = static_cast<float>(std::pow(AdamStep::kMeanDecay, steps));
  const auto square_decay = static_cast<float>(std::pow(AdamStep::kSquareDecay, steps));
  for (float& mean : std::span(rows.means + row * rows.width, rows.width)) mean *= mean_decay;
  for (float& square : std::span(rows.squares + row * rows.width, rows.width))
    square *= square_decay;
}

void wake(const ParameterRows& rows) {
  for (int row = 0; row < rows.count; ++row) {
    if (rows.idle_steps[row] > kStepsUntilAsleep) catch_up(rows, row);
    rows.idle_steps[row] = 0;
  }
}

template <int kWidth>
struct Optimize {
  static void run(const AdamStep step, const float* gradients, uint64_t row_mask, float scale,
                  const ParameterRows rows) {
    alignas(64) static constexpr std::array<float, kWidth> kZeros{};
    for (int row = 0; row < rows.count; ++row) {
      float* means = rows.means + row * kWidth;
      float* squares = rows.squares + row * kWidth;
      uint32_t& idle = rows.idle_steps[row];
      if (row + kRowsAhead < rows.count && rows.idle_steps[row + kRowsAhead] < kStepsUntilAsleep) {
        for (const float* array : {rows.weights, rows.means, rows.squares}) {
          prefetch_row<kWidth>(array + (row + kRowsAhead) * kWidth);
        }
      }
      const float* gradient = kZeros.data();
      if ((row_mask >> row & 1) != 0) {
        if (idle > kStepsUntilAsleep) catch_up(rows, row);
        idle = 0;
        gradient = gradients + row * kWidth;
      } else {
        idle = std::min(idle + 1, kMaxIdleSteps);
        if (idle > kStepsUntilAsleep) continue;
      }
      step_row(step, scale, gradient, rows.weights + row * kWidth, means, squares);
    }
  }

  static constexpr int kRowsAhead = 8;

  static HWY_INLINE void step_row(const AdamStep& step, float scale,
                                  const float* HWY_RESTRICT gradient, float* HWY_RESTRICT weights,
                                  float* HWY_RESTRICT means, float* HWY_RESTRICT squares) {
    for (int i = 0; i < kWidth; ++i) step(scale * gradient[i], weights[i], means[i], squares[i]);
  }
};

void optimize(const AdamStep& step, const float* gradient, uint64_t row_mask, float scale,
              const ParameterRows& rows) {
  run_for_width<Optimize>(rows.width, step, gradient, row_mask, scale, rows);
}

void blend(const float* HWY_RESTRICT source, float tau, size_t count, float* HWY_RESTRICT target) {
  for (size_t i = 0; i < count; ++i) target[i] += tau * (source[i] - target[i]);
}

}  // namespace

const Kernels* target_kernels() {
  static constexpr Kernels kKernels{
      load_cells,    mask_nonzeros,  forward,  input_gradient, weight_gradient,
      bias_gradient, sum_of_squares, optimize, wake,           blend};
  return &kKernels;
}

}  // namespace qrush::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace qrush::cpu {

HWY_EXPORT(target_kernels);

const Kernels& best_kernels() { return *HWY_DYNAMIC_DISPATCH(target_kernels)(); }

}  // namespace qrush::cpu
#endif
