#pragma once

#include <filesystem>
#include <span>

#include "qrush/settings.h"
#include "settings/settings_toml.h"

namespace qrush {

/// Throws UsageError at an unknown key or a value that its setting does not accept.
void assign(Config& config, std::span<const Assignment> assignments);

std::string read_settings_text(const std::filesystem::path& file);
std::vector<Assignment> read_settings_file(const std::filesystem::path& file);

/// The settings that a model file holds.
std::string acting_settings_toml(const Config& config);

/// The defaults, overridden by settings that qrush wrote into a model or checkpoint. Throws Error.
Config parse_stored_settings(std::string_view toml);

/// Throws UsageError if a run that began with `before` cannot go on with `after`.
void require_same_run(const Config& before, const Config& after);

/// " (did you mean 'x'?)", or nothing if no candidate is near.
std::string did_you_mean(std::string_view name, std::span<const std::string> candidates);

/// The tables of docs/settings.md.
std::string settings_reference();

}  // namespace qrush
