#include "device/cpu/engine.h"

namespace qrush::cpu {

Engine::Engine(const Architecture& architecture, ThreadPool& thread_pool, bool noisy)
    : layout(architecture),
      kernels(best_kernels()),
      pool(thread_pool),
      noise(noisy ? std::optional<Noise>(architecture) : std::nullopt),
      learned(arena.take<float>(planes() * layout.float_count)),
      parameters(noisy ? arena.take<float>(layout.float_count) : learned) {
  for (const LayerLayout& layer : layout.layers) {
    layers.push_back(layer.is_sparse_linear() ? make_sparse_linear() : make_band_layer(layer.kind));
  }
  size_t most_units = 0;
  for (const std::vector<int>& units : layout.units)
    most_units = std::max(most_units, units.size());
  spare_floats_ = arena.take<float>(most_units * kBlock);
  spare_places_ = arena.take<int>(most_units);
  spare_sources_ = arena.take<int>(most_units);
}

void Engine::move_units(size_t layer, std::span<const int> sources, std::span<float> packed) const {
  for (size_t i = 0; i < planes(); ++i) move_plane_units(layer, sources, plane(packed, i));
}

void Engine::move_plane_units(size_t layer, std::span<const int> sources,
                              std::span<float> packed) const {
  const LayerLayout& own = layout.layers[layer];
  for (int row = 0; row <= own.bias_row(); ++row) {
    const auto block_row = [&](int block) { return &packed[own.float_index(block, row)]; };
    for (int block = 0; block < own.output.blocks(); ++block) {
      std::copy_n(block_row(block), own.output.block_channels(block),
                  &spare_floats_[block * kBlock]);
    }
    for (int block = 0; block < own.output.blocks(); ++block) {
      std::ranges::transform(sources.subspan(block * kBlock, own.output.block_channels(block)),
                             block_row(block), [&](int source) { return spare_floats_[source]; });
    }
  }

  for (const int reader : own.readers) {
    const LayerLayout& above = layout.layers[reader];
    for (int block = 0; block < above.output.blocks(); ++block) {
      const size_t width = above.output.block_width(block);
      float* matrix = &packed[above.float_index(block, 0)];
      std::copy_n(matrix, sources.size() * width, spare_floats_.begin());
      for (size_t row = 0; row < sources.size(); ++row) {
        std::copy_n(&spare_floats_[sources[row] * width], width, matrix + row * width);
      }
    }
  }
}

void Engine::reorder(size_t layer, std::span<const int> sources) {
  move_units(layer, sources, learned);
  std::vector<int>& units = layout.units[layer];
  std::ranges::copy(units, spare_places_.begin());
  std::ranges::transform(sources, units.begin(), [&](int source) { return spare_places_[source]; });
}

void Engine::persist_planes(Archive& archive, std::span<float> packed) const {
  for (size_t i = 0; i < planes(); ++i) {
    Weights tensors = layout.unpack(plane(packed, i));
    persist_values(archive, tensors);
    if (archive.loading()) layout.pack(tensors, plane(packed, i));
  }
}

void Engine::match_order(const Engine& other) {
  for (size_t layer = 0; layer < layout.units.size(); ++layer) {
    const std::vector<int>& wanted = other.layout.units[layer];
    if (layout.units[layer] == wanted) continue;
    for (int place = 0; const int unit : layout.units[layer]) spare_places_[unit] = place++;
    std::ranges::transform(wanted, spare_sources_.begin(),
                           [&](int unit) { return spare_places_[unit]; });
    reorder(layer, spare_sources_.first(wanted.size()));
  }
}

}  // namespace qrush::cpu
