#pragma once

#include <cstdint>
#include <span>

#include "base/host_device.h"

namespace qrush {

/// One byte per action, zero where it is forbidden. Empty means that all are allowed.
using ActionMask = std::span<const uint8_t>;

QRUSH_HOST_DEVICE inline bool is_allowed(ActionMask allowed, size_t action) {
  return allowed.empty() || allowed[action] != 0;
}

/// The first allowed action with the largest value.
QRUSH_HOST_DEVICE inline int greedy_action(std::span<const float> q, ActionMask allowed = {}) {
  int best = -1;
  for (int action = 0; action < static_cast<int>(q.size()); ++action) {
    if (is_allowed(allowed, action) && (best < 0 || q[action] > q[best])) best = action;
  }
  return best < 0 ? 0 : best;
}

}  // namespace qrush
