#include "device/cpu/feature_map.h"

#include "device/cpu/sharing.h"

namespace qrush::cpu {
namespace {

FeatureMap allocate_map(const Grid& grid, int batch, size_t key_bytes, Arena& arena) {
  const size_t positions = static_cast<size_t>(batch) * grid.width;
  const FeatureMap map{grid, arena.take<Band>(grid.height)};
  for (Band& band : map.bands) {
    band.rows = arena.take<uint32_t>(positions);
    band.values = arena.take<float>(positions * grid.row_floats());
    band.masks = arena.take<uint64_t>(positions * grid.blocks());
    band.keys = arena.take<uint8_t>(positions * key_bytes);
    band.key_rows = arena.take<uint32_t>(positions);
    band.row_keys = arena.take<uint32_t>(positions);
    band.hash_table = arena.take<uint32_t>(hash_table_size(positions));
  }
  return map;
}

}  // namespace

std::vector<FeatureMap> allocate_feature_maps(const NetworkLayout& layout, int batch,
                                              bool with_gradients, Arena& arena) {
  const LayerLayout& first = layout.layers.front();
  std::vector<FeatureMap> maps{allocate_map(first.input, batch, cell_key_bytes(first), arena)};
  for (Band& band : maps.back().bands) {
    band.changes = arena.take<uint8_t>(first.input.width * first.cell_width);
  }
  for (const LayerLayout& layer : layout.layers) {
    maps.push_back(allocate_map(layer.output, batch, layer.taps() * sizeof(uint32_t), arena));
    for (Band& band : maps.back().bands) {
      if (with_gradients) band.gradients = arena.take<float>(band.values.size());
      band.last_user = arena.take<uint32_t>(static_cast<size_t>(batch) * layer.input.width);
      std::ranges::fill(band.last_user, kNoUser);
      band.taps = arena.take<Tap>(layer.taps());
      for (Tap& tap : band.taps) {
        tap.products = arena.take<Product>(band.rows.size());
        tap.next_user = arena.take<uint32_t>(band.rows.size());
      }
    }
  }
  return maps;
}

}  // namespace qrush::cpu
