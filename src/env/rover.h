#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "qrush/config.h"
#include "qrush/env.h"

namespace qrush {

/// A rover on a row of cells, which it sees as a one-hot vector. Each action is paid the reward of
/// the cell that it is taken in, and an action taken in either end cell ends the episode.
std::unique_ptr<Env> make_rover(const Config& config, uint64_t seed);

/// The optimal {Q(left), Q(right)} of each cell from the left, by value iteration on the rover's
/// own rewards with `config.gamma`. Throws UsageError if the values have no limit.
std::vector<std::array<double, 2>> exact_rover_q(const Config& config);

}  // namespace qrush
