#include "device/cpu/feature_map.h"

#include "device/cpu/sharing.h"

namespace qrush::cpu {
namespace {

constexpr size_t kMaxLanes = 16;

}  // namespace

FeatureMap allocate_feature_map(const Grid& grid, int batch, bool with_gradients, Arena& arena) {
  constexpr size_t kFloatsPerCacheLine = 16;
  const size_t positions = static_cast<size_t>(batch) * grid.width;
  const size_t row_floats = grid.row_floats();
  const auto take_rows = [&] {
    const size_t before = round_up(row_floats, kFloatsPerCacheLine);
    return arena.take<float>(before + (positions + kSpareRows) * row_floats).subspan(before);
  };
  const FeatureMap map{grid, arena.take<Band>(grid.height)};
  for (Band& band : map.bands) {
    band.rows = arena.take<uint32_t>(positions);
    band.values = take_rows();
    band.masks = arena.take<uint64_t>(positions * grid.blocks());
    if (with_gradients) band.gradients = take_rows();
  }
  return map;
}

Scratch::Scratch(const NetworkLayout& layout, int batch, bool with_gradients, Arena& arena) {
  const LayerLayout& first = layout.layers.front();
  size_t line_key_bytes = static_cast<size_t>(first.input.width) * cell_key_bytes(first);
  size_t line_nonzeros = 0;
  size_t widest = 0;
  int tallest_window = 0;
  for (const LayerLayout& layer : layout.layers) {
    const size_t width = layer.output.width;
    const size_t rows_per_key = layer.taps() * layer.inputs.size();
    line_key_bytes = std::max(line_key_bytes, width * rows_per_key * sizeof(uint32_t));
    line_nonzeros = std::max(line_nonzeros, width * layer.output.block_channels(0));
    tallest_window = std::max(tallest_window, layer.kernel_height);
    widest = std::max<size_t>(widest, layer.input.width + 2 * layer.padding);
  }
  const size_t positions = batch * widest;
  lines = arena.take<const uint32_t*>(tallest_window);
  padded_line = arena.take<uint32_t>(widest);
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
