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

void load_cells(const LayerLayout& first, Band& band) {
  const int key_bytes = cell_key_bytes(first);
  const int row_floats = first.input.row_floats();
  for (int row = 0; row < band.row_count; ++row) {
    const uint8_t* pixels = &band.keys[static_cast<size_t>(band.row_keys[row]) * key_bytes];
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
  static void run(const Grid& grid, Band& band, int block) {
    const RowsView rows(grid, band, block);
    for (int row = 0; row < band.row_count; ++row) {
      rows.mask(row) = Row<kWidth>::load(rows.values(row)).nonzero_mask();
    }
  }
};

void mask_nonzeros(const Grid& grid, Band& band) {
  for (int block = 0; block < grid.blocks(); ++block) {
    run_for_width<MaskNonzeros>(grid.block_width(block), grid, band, block);
  }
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
      const uint32_t* next_user = band.taps[tap].next_user.data();
      for (int block = 0; block < layout.input.blocks(); ++block) {
        const RowsView input(layout.input, below, block);
        const float* tile = matrix + static_cast<size_t>(layout.tile_row(tap, block)) * kWidth;
        for (const Product product : band.taps[tap].products.first(band.taps[tap].product_count)) {
          const uint64_t mask = input.mask(product.input_row);
          if (mask == 0) continue;
          const float* values = input.values(product.input_row);
          const auto sum =
              weighted_sum<kWidth>(mask, tile, [values](size_t c) { return values[c]; });
          for (uint32_t user = product.first_user; user != kNoUser; user = next_user[user]) {
            sum.add_to(output.values(user));
          }
        }
      }
    }

    if (!layout.relu) return;
    for (int row = 0; row < row_count; ++row) {
      const auto rectified = Row<kWidth>::load(output.values(row)).relu();
      rectified.store(output.values(row));
      output.mask(row) = rectified.nonzero_mask();
    }
  }
};

void forward(const LayerView& layer, const float* parameters, int y, int output_block) {
  run_for_width<Forward>(layer.layout.output.block_width(output_block), layer, parameters, y,
                         output_block);
}

template <int kWidth>
struct InputGradient {
  static void run(const RowsView input, const RowsView output, const Tap& tap, const float* tile) {
    const uint32_t* next_user = tap.next_user.data();
    for (const Product product : tap.products.first(tap.product_count)) {
      const auto gradient = product_gradient<kWidth>(output, next_user, product);
      float* result = input.gradients(product.input_row);
      for (uint64_t mask = input.mask(product.input_row); mask != 0;) {
        const size_t channel = pop_lowest_bit(mask);
        result[channel] += gradient.dot(tile + channel * kWidth);
      }
    }
  }
};

template <int kWidth>
struct ZeroGradients {
  static void run(const RowsView rows, int count) {
    for (int row = 0; row < count; ++row) Row<kWidth>::zero().store(rows.gradients(row));
  }
};

void input_gradient(const LayerView& layer, const float* parameters, int y, int input_block) {
  const LayerLayout& layout = layer.layout;
  const RowsView input(layout.input, layer.input.bands[y], input_block);
  run_for_width<ZeroGradients>(layout.input.block_width(input_block), input,
                               layer.input.bands[y].row_count);
  for (int output_y = 0; output_y < layout.output.height; ++output_y) {
    const int line = y - output_y * layout.stride;
    if (line < 0 || line >= layout.kernel_height) continue;
    const Band& above = layer.output.bands[output_y];
    for (int block = 0; block < layout.output.blocks(); ++block) {
      const RowsView output(layout.output, above, block);
      for (int tap = line * layout.kernel_width; tap < (line + 1) * layout.kernel_width; ++tap) {
        const float* tile =
            parameters + layout.float_index(block, layout.tile_row(tap, input_block));
        run_for_width<InputGradient>(layout.output.block_width(block), input, output,
                                     above.taps[tap], tile);
      }
    }
  }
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
      for (const Product product : tap.products.first(tap.product_count)) {
        const uint64_t mask = input.mask(product.input_row);
        if (mask == 0) continue;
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
    for (int i = 0; i < count_; ++i) channels |= masks_[i];
    std::fill(masks_.begin() + count_, masks_.end(), 0);
    transpose_bits(masks_);
    for (uint64_t pending = channels; pending != 0;) {
      const size_t channel = pop_lowest_bit(pending);
      const auto sum = weighted_sum<kWidth>(masks_[channel], gradients_.data(),
                                            [&](size_t i) { return values_[i][channel]; });
      float* row = result_ + channel * kWidth;
      (written_ >> channel & 1) != 0 ? sum.add_to(row) : sum.store(row);
    }
    written_ |= channels;
    count_ = 0;
  }

  alignas(64) std::array<float, kBlock * kWidth> gradients_;
  alignas(64) std::array<uint64_t, kBlock> masks_;
  std::array<const float*, kBlock> values_;
  int count_ = 0;
  float* result_;
  uint64_t written_ = 0;
};

uint64_t weight_gradient(const LayerView& layer, TileIndex tile, float* gradient) {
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

template <int kWidth>
struct Optimize {
  static void run(const AdamStep step, const float* gradients, uint64_t row_mask, float scale,
                  const ParameterRows rows) {
    alignas(64) static constexpr std::array<float, kWidth> kZeros{};
    for (int row = 0; row < rows.count; ++row) {
      float* means = rows.means + row * kWidth;
      float* squares = rows.squares + row * kWidth;
      uint32_t& idle = rows.idle_steps[row];
      const float* gradient = kZeros.data();
      if ((row_mask >> row & 1) != 0) {
        if (idle > kStepsUntilAsleep) catch_up(idle - kStepsUntilAsleep, means, squares);
        idle = 0;
        gradient = gradients + row * kWidth;
      } else {
        idle = std::min(idle + 1, kMaxIdleSteps);
        if (idle > kStepsUntilAsleep) continue;
      }
      step_row(step, scale, gradient, rows.weights + row * kWidth, means, squares);
    }
  }

  static HWY_INLINE void step_row(const AdamStep& step, float scale,
                                  const float* HWY_RESTRICT gradient, float* HWY_RESTRICT weights,
                                  float* HWY_RESTRICT means, float* HWY_RESTRICT squares) {
    for (int i = 0; i < kWidth; ++i) step(scale * gradient[i], weights[i], means[i], squares[i]);
  }

  static HWY_NOINLINE void catch_up(uint32_t steps, float* means, float* squares) {
    const auto mean_decay = static_cast<float>(std::pow(AdamStep::kMeanDecay, steps));
    const auto square_decay = static_cast<float>(std::pow(AdamStep::kSquareDecay, steps));
    for (int i = 0; i < kWidth; ++i) means[i] *= mean_decay;
    for (int i = 0; i < kWidth; ++i) squares[i] *= square_decay;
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
  static constexpr Kernels kKernels{load_cells,     mask_nonzeros,   forward,
                                    input_gradient, weight_gradient, bias_gradient,
                                    sum_of_squares, optimize,        blend};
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
