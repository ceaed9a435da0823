#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "qrush/config.h"
#include "qrush/env.h"

namespace qrush {

/// A native environment, as one of its names denotes it.
struct EnvName {
  /// The short name: "breakout", "cartpole".
  std::string name;
  /// The family that shares presets: "atari", or else the short name.
  std::string family;
  /// The settings that an id such as "ALE/Breakout-v5" brings, as TOML; empty for a short name.
  std::string settings_toml;
};

/// Looks up a short name or a well-known id, in any letter case.
std::optional<EnvName> find_env(std::string_view name);

/// As find_env, but throws a UsageError that suggests the nearest name.
EnvName require_env(std::string_view name);

/// Every native environment, by its short name.
std::vector<EnvName> list_envs();

/// Makes `config.env`, which may be any name that find_env knows, from the settings in `config`
/// alone. Throws UsageError for an unknown name or for settings that do not suit it.
std::unique_ptr<Env> make_env(const Config& config, uint64_t seed);

}  // namespace qrush
