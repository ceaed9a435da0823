#pragma once

#include <span>

#include "qrush/config.h"
#include "settings/settings_toml.h"

// A short run is a whole run: a preset's schedules are stretched to the length that is asked for.

namespace qrush {

/// `preset`'s schedules are written for its own `steps`.
void fit_schedules(Config& preset, int64_t steps);

/// The same, for the steps that `users` ask for or, failing that, for their time limit. Seconds
/// become steps at a fixed rate, as a measured one would keep the run from repeating.
void fit_to_budget(Config& preset, double steps_per_second, std::span<const Assignment> users);

/// Copies the settings that fitting changes, and which so may have come out as anything.
void copy_fitted(const Config& from, Config& to);

}  // namespace qrush
