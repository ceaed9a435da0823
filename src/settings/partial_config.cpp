#include "settings/partial_config.h"

#include <algorithm>
#include <string_view>

#include "base/text.h"
#include "qrush/error.h"
#include "settings/schema.h"
#include "settings/unused_settings.h"

namespace qrush {
namespace {

constexpr std::string_view kLimitKeys[] = {"steps", "stop_score", "time_limit_seconds",
                                           "checkpoint_every"};

// An agent reads these afresh in every round.
// clang-format off
constexpr std::string_view kScheduleKeys[] = {
  "learning_rate", "learning_rate_end", "learning_rate_decay_starts", "learning_rate_decay_steps",
  "epsilon_schedule", "epsilon_start", "epsilon_end", "epsilon_decay_starts", "epsilon_decay_steps",
  "epsilon_decay_rate", "target_update_every", "target_tau", "importance_exponent",
  "importance_anneal_steps"};
// clang-format on

bool is_among(std::span<const Override> given, std::string_view key) {
  return std::ranges::contains(given, key, &Override::key);
}

void require_changeable(std::string_view key) {
  if (std::ranges::contains(kLimitKeys, key) || std::ranges::contains(kScheduleKeys, key)) return;
  if (find_setting(key) == nullptr) return;  // Setting it suggests the nearest name.
  throw UsageError(formatted("{} cannot change within a run; these can: {}, epsilon, {}", key,
                             join(kLimitKeys, ", "), join(kScheduleKeys, ", ")));
}

}  // namespace

Config with_settings(Config config, std::span<const Override> given, const EnvTraits& env) {
  for (const auto& [key, value] : given) set(config, key, value);
  validate(config);
  std::vector<UnusedSetting> unused = unused_settings(config, env);
  std::erase_if(unused, [&](const UnusedSetting& one) { return !is_among(given, one.key); });
  refuse(unused);
  return config;
}

Config with_live_changes(const Config& config, std::vector<Override> changes,
                         const EnvTraits& env) {
  const auto epsilon = std::ranges::find(changes, "epsilon", &Override::key);
  if (epsilon != changes.end()) {
    if (is_among(changes, "epsilon_start") || is_among(changes, "epsilon_end")) {
      throw UsageError("epsilon sets both epsilon_start and epsilon_end, so give it or them");
    }
    epsilon->key = "epsilon_start";
    changes.push_back({"epsilon_end", epsilon->value});
  }
  const auto shapes_rate = [](const Override& change) {
    return change.key.starts_with("learning_rate_");
  };
  if (is_among(changes, "learning_rate") && std::ranges::none_of(changes, shapes_rate)) {
    changes.push_back({"learning_rate_end", "none"});
  }
  for (const Override& change : changes) require_changeable(change.key);
  return with_settings(config, changes, env);
}

std::string schedules_toml(const Config& config) {
  std::string toml;
  for (const std::string_view key : kScheduleKeys) {
    toml += formatted("{} = {}\n", key, find_setting(key)->text(config));
  }
  return toml;
}

void copy_limits(const Config& from, Config& to) {
  for (const std::string_view key : kLimitKeys) {
    const Setting& setting = *find_setting(key);
    setting.set(to, setting.get(from));
  }
}

std::vector<std::string> native_env_settings() {
  using namespace conditions;
  std::vector<std::string> keys{"history", "history_padding"};
  for (const SettingSection& section : schema()) {
    for (const Setting& setting : section.settings) {
      const auto needs = [&](const Condition& family) {
        return std::ranges::contains(setting.scope.needs, family.what, &Condition::what);
      };
      if (section.use == SettingUse::kActing &&
          (needs(kAtari) || needs(kLander) || needs(kRover))) {
        keys.push_back(setting.key);
      }
    }
  }
  return keys;
}

}  // namespace qrush
