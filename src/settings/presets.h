#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "settings/settings_toml.h"

namespace qrush {

inline constexpr std::string_view kDefaultPreset = "fast";
/// The family of environments that are not native.
inline constexpr std::string_view kGenericFamily = "generic";

struct PresetFile {
  /// Under presets/, without ".toml": "atari/zoo".
  std::string_view path;
  std::string_view text;
};

/// The files of presets/, sorted. The build generates this function.
std::span<const PresetFile> preset_files();

struct Preset {
  std::string name;
  std::string description;
};

std::vector<Preset> list_presets(std::string_view family);

/// What preset `name` of `family` sets for `env`, in order. Throws UsageError for an unknown name.
std::vector<Assignment> preset_settings(std::string_view family, std::string_view name,
                                        std::string_view env);

/// Its usual speed, if it is one whose schedules are fitted to the run's budget.
std::optional<double> preset_steps_per_second(std::string_view family, std::string_view name);

}  // namespace qrush
