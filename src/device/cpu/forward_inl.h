// The kernels of the forward pass.
// kernels.cpp includes this once for each instruction set, so it has no guard.

#include "device/cpu/row_inl.h"
#include "device/cpu/sharing.h"

HWY_BEFORE_NAMESPACE();
namespace qrush::cpu::HWY_NAMESPACE {
namespace {

void load_cells(const LayerLayout& first, const Scratch& scratch, float gain, Band& band) {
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
      hn::Store(hn::Mul(levels, hn::Set(floats, gain)), floats, values + i);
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
      rows.set_mask(row,
                    Row<kWidth>::load(source + row * row_floats + block * kBlock).nonzero_mask());
    }
  }
};

void mask_nonzeros(const Grid& grid, const float* rows, Band& band) {
  for (int block = 0; block < grid.blocks(); ++block) {
    run_for_width<MaskNonzeros>(grid.block_width(block), grid, rows, band, block);
  }
}

template <int kWidth>
struct Rectify {
  static HWY_INLINE void run(const RowsView rows, int count) {
    for (int row = 0; row < count; ++row) {
      const auto rectified = Row<kWidth>::load(rows.values(row)).relu();
      rectified.store(rows.values(row));
      rows.set_mask(row, rectified.nonzero_mask());
    }
  }
};

void rectify(const Grid& grid, const Band& band) {
  for (int block = 0; block < grid.blocks(); ++block) {
    run_for_width<Rectify>(grid.block_width(block), RowsView(grid, band, block), band.row_count);
  }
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

    if (layout.relu) Rectify<kWidth>::run(output, row_count);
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

// With a single tile and nothing shared, a row never has to leave the registers.
template <int kWidth>
struct ForwardOneTile {
  static void run(const LayerView& layer, const float* parameters, int output_block) {
    const LayerLayout& layout = layer.layout;
    const RowsView input(layout.input, layer.input.bands[0], 0);
    const RowsView output(layout.output, layer.output.bands[0], output_block);
    const float* tile = parameters + layout.float_index(output_block, 0);
    const float* bias = tile + layout.bias_row() * kWidth;
    const bool relu = layout.relu;
    for (int row = 0, count = layer.output.bands[0].row_count; row < count; ++row) {
      const float* values = input.values(row);
      auto sum = weighted_sum<kWidth>(
          input.mask(row), tile, [values](size_t c) { return values[c]; }, Row<kWidth>::load(bias));
      if (relu) sum = sum.relu();
      sum.store(output.values(row));
      output.set_mask(row, sum.nonzero_mask());
    }
  }
};

// A head of a few outputs would leave most of each vector idle, so its tile is turned over and each
// output is one dot product.
constexpr size_t kMaxFewOutputs = 4;

template <int kInputWidth>
struct ForwardFewOutputs {
  static void run(const LayerView& layer, const float* parameters) {
    const LayerLayout& layout = layer.layout;
    const size_t units = layout.output.channels;
    const size_t tile_width = layout.output.block_width(0);
    const float* tile = parameters + layout.float_index(0, 0);
    const float* bias = tile + layout.bias_row() * tile_width;
    alignas(64) std::array<float, kMaxFewOutputs * kInputWidth> transposed;
    for (size_t unit = 0; unit < units; ++unit) {
      copy_column<kInputWidth>(tile + unit, tile_width, layout.input.channels,
                               &transposed[unit * kInputWidth]);
    }
    const RowsView input(layout.input, layer.input.bands[0], 0);
    const RowsView output(layout.output, layer.output.bands[0], 0);
    for (int row = 0, count = layer.output.bands[0].row_count; row < count; ++row) {
      const auto values = Row<kInputWidth>::load(input.values(row));
      float* result = output.values(row);
      for (size_t unit = 0; unit < units; ++unit) {
        result[unit] = bias[unit] + values.dot(&transposed[unit * kInputWidth]);
      }
    }
  }
};

void forward(const LayerView& layer, const float* parameters, int y, int output_block) {
  const int width = layer.layout.output.block_width(output_block);
  if (layer.layout.flat && layer.layout.input.blocks() == 1) {
    if (!layer.layout.relu && layer.layout.output.channels <= int{kMaxFewOutputs}) {
      return run_for_width<ForwardFewOutputs>(layer.layout.input.block_width(0), layer, parameters);
    }
    return run_for_width<ForwardOneTile>(width, layer, parameters, output_block);
  }
  run_for_width<Forward>(width, layer, parameters, y, output_block);
}

}  // namespace
}  // namespace qrush::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
