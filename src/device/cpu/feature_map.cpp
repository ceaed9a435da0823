#include "device/cpu/feature_map.h"

#include "device/cpu/sharing.h"

namespace qrush::cpu {
namespace {

constexpr size_t kMaxLanes = 16;

FeatureMap allocate_map(const Grid& grid, size_t batch, Arena& arena) {
  const size_t positions = batch * grid.width;
  const FeatureMap map{grid, arena.take<Band>(grid.height)};
  for (Band& band : map.bands) {
    band.rows = arena.take<uint32_t>(positions);
    band.values = arena.take<float>(positions * grid.row_floats());
    band.masks = arena.take<uint64_t>(positions * grid.blocks());
  }
  return map;
}

}  // namespace

std::vector<FeatureMap> allocate_feature_maps(const NetworkLayout& layout, int batch,
                                              bool with_gradients, Arena& arena) {
  std::vector<FeatureMap> maps{allocate_map(layout.layers.front().input, batch, arena)};
  for (const LayerLayout& layer : layout.layers) {
    maps.push_back(allocate_map(layer.output, batch, arena));
    for (Band& band : maps.back().bands) {
      if (with_gradients) band.gradients = arena.take<float>(band.values.size());
      band.taps = arena.take<Tap>(layer.taps());
      for (Tap& tap : band.taps) {
        tap.products = arena.take<Product>(band.rows.size());
        tap.next_user = arena.take<uint32_t>(band.rows.size());
      }
      for (uint32_t row = 0; layer.flat && row < band.rows.size(); ++row) {
        band.rows[row] = row;
        band.taps[0].products[row] = {row, row};
        band.taps[0].next_user[row] = kNoUser;
      }
    }
  }
  return maps;
}

Scratch::Scratch(const NetworkLayout& layout, int batch, bool with_gradients, Arena& arena) {
  const LayerLayout& first = layout.layers.front();
  const size_t positions = static_cast<size_t>(batch) * first.input.width;  // The widest map's.
  size_t line_key_bytes = static_cast<size_t>(first.input.width) * cell_key_bytes(first);
  size_t line_nonzeros = 0;
  for (const LayerLayout& layer : layout.layers) {
    const size_t width = layer.output.width;
    line_key_bytes = std::max(line_key_bytes, width * layer.taps() * sizeof(uint32_t));
    line_nonzeros = std::max(line_nonzeros, width * layer.output.block_channels(0));
  }
  keys = arena.take<uint8_t>(batch * line_key_bytes);
  key_rows = arena.take<uint32_t>(positions);
  row_keys = arena.take<uint32_t>(positions);
  hash_table = arena.take<uint32_t>(hash_table_size(positions));
  last_user = arena.take<uint32_t>(positions);
  std::ranges::fill(last_user, kNoUser);
  changes = arena.take<uint8_t>(static_cast<size_t>(first.input.width) * first.cell_width);
  if (!with_gradients) return;
  partial_sums = arena.take<float>(batch * line_nonzeros * kMaxLanes);
  first_partial_sum = arena.take<uint32_t>(positions);
}

}  // namespace qrush::cpu
