#pragma once

// Gymnasium's small control tasks, with its observations, action numbers and time limits.

#include <cstdint>
#include <memory>

#include "qrush/config.h"
#include "qrush/env.h"

namespace qrush {

/// CartPole-v1: push a cart left or right to keep a pole upright on it.
std::unique_ptr<Env> make_cartpole(const Config& config, uint64_t seed);

/// Acrobot-v1: swing the tip of a double pendulum up, with a motor at its elbow only.
std::unique_ptr<Env> make_acrobot(const Config& config, uint64_t seed);

/// MountainCar-v0: rock a car out of a valley that is too steep for its engine.
std::unique_ptr<Env> make_mountain_car(const Config& config, uint64_t seed);

/// LunarLander-v3: bring a lander to rest on its pad, with three engines.
std::unique_ptr<Env> make_lunar_lander(const Config& config, uint64_t seed);

}  // namespace qrush
