#pragma once

#include <span>
#include <string>
#include <vector>

#include "qrush/settings.h"
#include "settings/conditions.h"

// Settings for one part of a run, or for a run that is under way, where no preset applies.

namespace qrush {

/// `config` with `given`. Throws UsageError, as make_config does, for a value that is wrong or that
/// would have no effect.
Config with_settings(Config config, std::span<const Override> given, const EnvTraits& env);

/// As with_settings, for a run that is under way; it also refuses a setting that cannot change.
/// `epsilon`, or `learning_rate` alone, takes the place of its whole schedule.
Config with_live_changes(const Config& config, std::vector<Override> changes, const EnvTraits& env);

/// Of the settings that can change, those that decide the run's steps, as TOML.
std::string schedules_toml(const Config& config);

/// Gives `to` the values that `from` has for the others: the run's length and upkeep.
void copy_limits(const Config& from, Config& to);

/// The names of the settings that shape a native environment.
std::vector<std::string> native_env_settings();

}  // namespace qrush
