#include "env/registry.h"
#include "qrush/error.h"
#include "settings/generic_preset.h"
#include "settings/presets.h"
#include "settings/settings.h"

namespace qrush {

Config make_config(const ConfigSources& sources) {
  std::vector<Assignment> users;
  if (!sources.file.empty()) users = read_settings_file(sources.file);
  for (const auto& [key, value] : sources.overrides) {
    users.push_back({key, parse_setting_value(value), ""});
  }
  if (!sources.env.empty()) users.push_back({"env", {sources.env}, ""});
  if (!sources.preset.empty()) users.push_back({"preset", {sources.preset}, ""});

  // The user's settings come last, but say which environment and preset come before them.
  Config named;
  assign(named, users);
  if (named.env.empty()) throw UsageError("name an environment; `qrush list` shows them all");
  const EnvName env = sources.allow_custom_env && !find_env(named.env)
                          ? EnvName{named.env, std::string(kGenericFamily), ""}
                          : require_env(named.env);
  const std::string preset =
      named.preset.empty() ? std::string(kDefaultPreset) : *as_word({named.preset});

  Config config;
  if (env.family == kGenericFamily) {
    config = generic_preset(preset, sources.profile, users);
  } else {
    assign(config, preset_settings(env.family, preset, env.name));
  }
  assign(config, parse_settings(env.settings_toml, named.env));
  assign(config, users);
  config.env = env.name;
  config.preset = preset;
  validate(config);
  return config;
}

}  // namespace qrush
