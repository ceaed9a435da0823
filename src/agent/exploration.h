#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "base/random.h"

namespace qrush {

/// One byte per action, zero where it is forbidden. Empty means that all are allowed.
using ActionMask = std::span<const uint8_t>;

/// The first allowed action with the largest value.
inline int greedy_action(std::span<const float> q, ActionMask allowed = {}) {
  int best = -1;
  for (int action = 0; action < static_cast<int>(q.size()); ++action) {
    if (!allowed.empty() && allowed[action] == 0) continue;
    if (best < 0 || q[action] > q[best]) best = action;
  }
  return std::max(best, 0);
}

/// Each allowed action is equally likely.
inline int random_action(Random& random, int action_count, ActionMask allowed = {}) {
  if (allowed.empty()) return random.below(action_count);
  auto skip = random.below(action_count - std::count(allowed.begin(), allowed.end(), 0));
  for (int action = 0; action < action_count; ++action) {
    if (allowed[action] != 0 && skip-- == 0) return action;
  }
  return 0;
}

}  // namespace qrush
