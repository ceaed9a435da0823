#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "qrush/config.h"
#include "qrush/env.h"

namespace qrush {

/// A setting as `--set` takes it: the value is TOML, and text needs no quotes.
struct Override {
  std::string key;
  std::string value;
};

/// What the generic presets adapt to in an environment that is not native.
struct EnvProfile {
  EnvSpec spec{};
  /// The observations are one-hot codes of a finite set of states.
  bool discrete = false;
  /// The setting of that name: what brings the inputs to a magnitude of about one.
  double input_gain = 1;
  /// Several players move in turn.
  bool turn_based = false;
};

/// Where settings come from. From weakest to strongest: Config's defaults, the preset, what an id
/// such as "ALE/Breakout-v5" brings, `file`, and `overrides` in their order.
struct ConfigSources {
  /// If empty, `file` or `overrides` name it.
  std::string env{};
  /// If empty, `file` or `overrides` may name it; otherwise it is "fast".
  std::string preset{};
  std::filesystem::path file{};
  std::vector<Override> overrides{};
  /// A name that is not native is then the label of the caller's own environment, and gets the
  /// generic presets, fitted to `profile` and to `steps`.
  bool allow_custom_env = false;
  EnvProfile profile{};
};

// These throw UsageError, naming the setting and what it accepts.

/// Also refuses a value from `file` or `overrides` that would have no effect. One that a run's
/// config.toml merely lists becomes the default.
Config make_config(const ConfigSources& sources);
void set(Config& config, std::string_view key, std::string_view value);
void validate(const Config& config);

/// Every setting. As ConfigSources::file, it gives the same run again.
std::string to_toml(const Config& config);

}  // namespace qrush
