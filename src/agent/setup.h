#pragma once

#include "device/network.h"
#include "env/env_group.h"
#include "qrush/config.h"
#include "replay/replay.h"

// What every algorithm derives from the settings, and checks.

namespace qrush {

/// Bounds how long experience waits to enter the replay.
constexpr int kMaxStepsPerCall = 64;

UpdateRule update_rule(const Config& config, const EnvSpec& spec);

OptimizerSettings optimizer_settings(const Config& config);

inline std::optional<double> noise_scale(const Config& config) {
  return config.noisy ? std::optional(config.noise_scale) : std::nullopt;
}

/// The replay of an on-policy algorithm holds just one round. Throws UsageError if the rest of the
/// run cannot fit in memory.
ReplayOptions replay_options(const Config& config, const EnvGroup& envs,
                             const Architecture& architecture);

/// Throws Error, naming the step.
void require_finite_loss(float loss, int64_t step);

/// For a count that was restored.
inline bool is_sound_count(int64_t count) { return count >= 0 && count < int64_t{1} << 62; }

}  // namespace qrush
