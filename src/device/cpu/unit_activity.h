#pragma once

#include <span>
#include <vector>

#include "device/cpu/forward_pass.h"

namespace qrush::cpu {

/// Many units of a trained network never fire. Ordering the units by how often they do gathers
/// those into whole blocks, which the backward pass skips and the optimiser lets sleep.
class UnitActivity {
 public:
  explicit UnitActivity(const NetworkLayout& layout);

  /// Notes which units fired in the pass's last batch.
  void count(const ForwardPass& pass);

  /// Returns the `sources` that put a layer's busiest units first, and starts counting afresh.
  std::span<const int> busiest_first(size_t layer);

  void persist(Archive& archive);

 private:
  /// For each layer, by place; empty where the order is fixed.
  std::vector<std::vector<uint32_t>> batches_fired_;
  std::vector<int> sources_;
};

}  // namespace qrush::cpu
