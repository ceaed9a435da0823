#pragma once

#include <cstdint>

#include "nn/architecture.h"

// Every device saves the same state, which includes what only the CPU's engine uses:
//
//   network   for each layer the order of its units; then the planes
//   trainer   the step; for each layer how often its units have fired; then the planes of the
//   means,
//             of the squares, and of the steps since each weight last had a gradient
//
// A plane is a set of tensors in PyTorch's layout. A noisy network has a second, for its scales.

namespace qrush {

/// How many entries a layer has in the order of units, and in the counts of their firing.
inline int ordered_units(const Layer& layer) {
  constexpr int kMaxUnorderedUnits = 64;
  const int units = layer.output.channels;
  return layer.dense && layer.relu && units > kMaxUnorderedUnits ? units : 0;
}

/// After this many steps without a gradient, a row's momentum has fallen below float precision
/// (0.9^150 = 1.4e-7). It is left alone, and its moments catch up when a gradient comes.
constexpr uint32_t kStepsUntilAsleep = 150;
/// Any moment has decayed to zero by then, so the count stops.
constexpr uint32_t kMaxIdleSteps = 1 << 20;

}  // namespace qrush
