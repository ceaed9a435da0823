#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "base/random.h"
#include "math/actions.h"

namespace qrush {

/// Each allowed action is equally likely.
inline int random_action(Random& random, int action_count, ActionMask allowed = {}) {
  if (allowed.empty()) return random.below(action_count);
  auto skip = random.below(action_count - std::count(allowed.begin(), allowed.end(), 0));
  for (int action = 0; action < action_count; ++action) {
    if (allowed[action] != 0 && skip-- == 0) return action;
  }
  return 0;
}

/// Each action has its given probability. What rounding leaves over goes to the likeliest.
inline int drawn_action(Random& random, std::span<const float> probabilities, ActionMask allowed) {
  double rest = random.uniform();
  for (int action = 0; action < std::ssize(probabilities); ++action) {
    rest -= probabilities[action];
    if (rest < 0) return action;
  }
  return greedy_action(probabilities, allowed);
}

}  // namespace qrush
