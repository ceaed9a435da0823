#include "device/cpu/unit_activity.h"

#include <numeric>

namespace qrush::cpu {

UnitActivity::UnitActivity(const NetworkLayout& layout) {
  for (const std::vector<int>& units : layout.units) {
    batches_fired_.emplace_back(units.size());
    sources_.reserve(units.size());
  }
}

void UnitActivity::count(const ForwardPass& pass) {
  for (size_t layer = 0; layer < batches_fired_.size(); ++layer) {
    if (batches_fired_[layer].empty()) continue;
    const FeatureMap& map = pass.layer(layer).output;
    for (int block = 0; block < map.grid.blocks(); ++block) {
      for (uint64_t fired = map.any_nonzero(block); fired != 0; fired &= fired - 1) {
        ++batches_fired_[layer][block * kBlock + std::countr_zero(fired)];
      }
    }
  }
}

std::span<const int> UnitActivity::busiest_first(size_t layer) {
  std::vector<uint32_t>& fired = batches_fired_[layer];
  sources_.resize(fired.size());
  std::iota(sources_.begin(), sources_.end(), 0);
  std::ranges::sort(
      sources_, [&](int a, int b) { return fired[a] != fired[b] ? fired[a] > fired[b] : a < b; });
  std::ranges::fill(fired, 0);
  return sources_;
}

void UnitActivity::persist(Archive& archive) {
  for (std::vector<uint32_t>& fired : batches_fired_) {
    archive.bytes(std::as_writable_bytes(std::span(fired)));
  }
}

}  // namespace qrush::cpu
