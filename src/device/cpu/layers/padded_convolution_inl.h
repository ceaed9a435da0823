// A convolution with padding: each distinct window once, by dense products in registers.
// band_layers.cpp includes this once for each instruction set, so it has no guard.

#include "device/cpu/layers/band_inl.h"

HWY_BEFORE_NAMESPACE();
namespace qrush::cpu::HWY_NAMESPACE {
namespace {

// Residual networks are narrow, and half of their inputs are not zero, so here it pays better to
// keep the multipliers busy than to skip terms.

constexpr int kRegisters = HWY_TARGET <= HWY_AVX3 || HWY_ARCH_ARM_A64 ? 32 : 16;

/// Sums for several rows at once, over some of the `kWidth` columns of a matrix.
template <int kWidth, int kRowsOfWide, int kRowsOfNarrow = 8>
struct Sums {
  static constexpr int kVectors = std::min(Row<kWidth>::kVectors, kRegisters / 8);
  static constexpr int kColumns = kVectors * Row<kWidth>::kLanes;
  static constexpr int kRows = kVectors == kRegisters / 8 ? kRowsOfWide : kRowsOfNarrow;
  using Part = Row<kColumns>;
  using Pointers = std::array<const float*, kRows>;

  HWY_INLINE void fill(const Part& start) {
#pragma GCC unroll 8
    for (int r = 0; r < kRows; ++r) rows[r] = start;
  }

  /// rows[r] += inputs[r] * matrix, which has `depth` rows.
  HWY_INLINE void add_products(const Pointers& inputs, size_t depth, const float* matrix) {
    for (size_t k = 0; k < depth; ++k, matrix += kWidth) {
      const Part weights = Part::load(matrix);
#pragma GCC unroll 8
      for (int r = 0; r < kRows; ++r) rows[r].add_scaled(inputs[r][k], weights);
    }
  }

  Part rows[kRows];
};

// The last group of a band runs into the spare rows that follow it, whose windows are padding.
constexpr int kLargestGroup = 8;
static_assert(kLargestGroup <= kSpareRows);

template <int kWidth>
struct ConvolveBand {
  using Group = Sums<kWidth, 6>;

  static void run(const LayerView& layer, const float* parameters, int y, int block) {
    const LayerLayout& layout = layer.layout;
    const BandRows output(layer.output, y);
    const ptrdiff_t input_floats = layout.input.row_floats();
    const size_t depth = layout.input.channels;
    const ptrdiff_t taps = layout.taps();
    const int kernel_width = layout.kernel_width;
    const auto [first_line, end_line] = layout.lines_inside(y);
    const float* matrix = parameters + layout.float_index(block, 0);
    for (int row = 0; row < output.count; row += Group::kRows) {
      const int32_t* windows = &layer.output.bands[y].windows[row * taps];
      for (int column = 0; column < kWidth; column += Group::kColumns) {
        Group sums;
        sums.fill(Group::Part::load(matrix + layout.bias_row() * kWidth + column));
        for (int line = first_line; line < end_line; ++line) {
          const float* below = layer.input.bands[layout.input_line(y, line)].values.data();
          for (int tap = line * kernel_width; tap < (line + 1) * kernel_width; ++tap) {
            typename Group::Pointers inputs;
#pragma GCC unroll 8
            for (int r = 0; r < Group::kRows; ++r) {
              inputs[r] = opaque(below + windows[r * taps + tap] * input_floats);
            }
            sums.add_products(inputs, depth, matrix + tap * depth * kWidth + column);
          }
        }
#pragma GCC unroll 8
        for (int r = 0; r < Group::kRows; ++r) {
          sums.rows[r].store(output.values(row + r) + block * kBlock + column);
        }
      }
    }
  }
};

/// What one tile passes from an output band to an input band.
template <int kInputWidth>
struct SpreadGradients {
  using Group = Sums<kInputWidth, 6>;

  static void run(const LayerView& layer, const float* parameters, TileIndex index, int y,
                  int output_y) {
    const LayerLayout& layout = layer.layout;
    const size_t depth = layout.output.block_channels(index.output_block);
    const float* tile =
        parameters +
        layout.float_index(index.output_block, layout.tile_row(index.tap, index.input_block));
    alignas(64) std::array<float, kBlock * kInputWidth> transposed;
    for (size_t unit = 0; unit < depth; ++unit) {
      copy_column<kInputWidth>(tile + unit, layout.output.block_width(index.output_block),
                               layout.input.block_channels(index.input_block),
                               &transposed[unit * kInputWidth]);
    }
    const BandRows input(layer.input, y);
    const BandRows output(layer.output, output_y);
    const ptrdiff_t taps = layout.taps();
    const int32_t* windows = &layer.output.bands[output_y].windows[index.tap];
    for (int row = 0; row < output.count; row += Group::kRows) {
      typename Group::Pointers slopes;
#pragma GCC unroll 8
      for (int r = 0; r < Group::kRows; ++r) {
        slopes[r] = opaque(output.gradients(row + r) + index.output_block * kBlock);
      }
      for (int column = 0; column < kInputWidth; column += Group::kColumns) {
        Group sums;
        sums.fill(Group::Part::zero());
        sums.add_products(slopes, depth, &transposed[column]);
#pragma GCC unroll 8
        for (int r = 0; r < Group::kRows; ++r) {
          sums.rows[r].add_to(input.gradients(windows[(row + r) * taps]) +
                              index.input_block * kBlock + column);
        }
      }
    }
  }
};

template <int kWidth>
struct SumOuterProducts {
  // Its rows are input channels, of which a block has a multiple of 8 with its padding.
  using Group = Sums<kWidth, 4>;

  static void run(const LayerView& layer, TileIndex tile, float* gradient) {
    const LayerLayout& layout = layer.layout;
    const int channels = layout.input.block_channels(tile.input_block);
    const ptrdiff_t taps = layout.taps();
    alignas(64) std::array<float, kBlock * kWidth> total{};
    for (int y = 0; y < layout.output.height; ++y) {
      const int input_y = layout.input_line(y, tile.tap / layout.kernel_width);
      if (input_y < 0 || input_y >= layout.input.height) continue;
      const BandRows input(layer.input, input_y);
      const BandRows output(layer.output, y);
      for (int channel = 0; channel < channels; channel += Group::kRows) {
        for (int column = 0; column < kWidth; column += Group::kColumns) {
          Group sums;
          sums.fill(Group::Part::zero());
          const int32_t* window = &layer.output.bands[y].windows[tile.tap];
          const float* slopes = output.gradients(0) + tile.output_block * kBlock + column;
          const float* below = input.values(0) + tile.input_block * kBlock + channel;
          for (int left = output.count; left > 0; --left, window += taps, slopes += output.floats) {
            const float* values = opaque(below + *window * input.floats);
            const auto slope = Group::Part::load(slopes);
#pragma GCC unroll 8
            for (int r = 0; r < Group::kRows; ++r) sums.rows[r].add_scaled(values[r], slope);
          }
#pragma GCC unroll 8
          for (int r = 0; r < Group::kRows; ++r) {
            sums.rows[r].add_to(&total[(channel + r) * kWidth + column]);
          }
        }
      }
    }
    std::copy_n(total.data(), channels * kWidth, gradient);
  }
};

class PaddedConvolution final : public BandLayer {
 public:
  void allocate(const LayerView& layer, int /*y*/, Band& band, Arena& arena) const override {
    band.windows = arena.take<int32_t>((band.rows.size() + kLargestGroup) * layer.layout.taps());
  }

  uint64_t weight_gradient(const LayerView& layer, TileIndex tile, float* gradient) const override {
    const LayerLayout& layout = layer.layout;
    run_for_width<SumOuterProducts>(layout.output.block_width(tile.output_block), layer, tile,
                                    gradient);
    return layout.input.block_mask(tile.input_block);
  }

 private:
  void forward_band(const LayerView& layer, const ForwardPass& pass, int y) const override {
    share_windows(layer, pass.batch(), y, pass.scratch());
    const Band& band = layer.output.bands[y];
    const int taps = layer.layout.taps();
    std::ranges::fill(band.windows.subspan(band.row_count * taps, kLargestGroup * taps),
                      kPaddingRow);
    const Grid& grid = layer.layout.output;
    for (int block = 0; block < grid.blocks(); ++block) {
      run_for_width<ConvolveBand>(grid.block_width(block), layer, pass.parameters(), y, block);
    }
  }

  void backward_band(const LayerView& layer, const ForwardPass& pass, int y) const override {
    const LayerLayout& layout = layer.layout;
    for_each_cover(layout, y, [&](int line, int output_y) HWY_ATTR {
      for (int tap = line * layout.kernel_width; tap < (line + 1) * layout.kernel_width; ++tap) {
        for (int from = 0; from < layout.output.blocks(); ++from) {
          for (int to = 0; to < layout.input.blocks(); ++to) {
            run_for_width<SpreadGradients>(layout.input.block_width(to), layer, pass.parameters(),
                                           TileIndex{tap, to, from}, y, output_y);
          }
        }
      }
    });
  }
};

std::unique_ptr<Layer> make_layer(const op::Linear&) {
  return std::make_unique<PaddedConvolution>();
}

}  // namespace
}  // namespace qrush::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
