#pragma once

#include "device/network.h"
#include "env/env_group.h"
#include "qrush/config.h"
#include "replay/replay.h"

// What every algorithm derives from the settings, and checks.

namespace qrush {

/// The layers that `config` describes for an environment. Throws UsageError if they do not suit it.
Architecture network_architecture(const Config& config, const EnvSpec& spec);

OptimizerSettings optimizer_settings(const Config& config);

ReplayOptions replay_options(const Config& config, const EnvGroup& envs, int64_t capacity);

/// Throws Error, naming the step.
void require_finite_loss(float loss, int64_t step);

/// For a count that was restored.
inline bool is_sound_count(int64_t count) { return count >= 0 && count < int64_t{1} << 62; }

}  // namespace qrush
