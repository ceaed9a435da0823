#include "settings/unused_settings.h"

#include <algorithm>

#include "base/text.h"
#include "env/registry.h"
#include "qrush/error.h"
#include "settings/presets.h"
#include "settings/schema.h"

namespace qrush {
namespace {

bool is_off(const Setting& setting, const Config& config) {
  const std::string value = setting.text(config);
  return value == "false" || value == R"("none")" || value == "[]" || value == setting.scope.anyway;
}

std::string line_of(std::string_view key, const Config& config) {
  return formatted("{} = {}", key, find_setting(key)->text(config));
}

std::string reason(const Setting& setting, const Condition& unmet, const Config& config) {
  std::vector<std::string> causes;
  for (const std::string_view key : unmet.keys) {
    if (!key.empty()) causes.push_back(line_of(key, config));
  }
  return formatted("{} would have no effect: it needs {}, and this run has {}",
                   line_of(setting.key, config), unmet.what, join(causes, " and "));
}

}  // namespace

std::vector<UnusedSetting> unused_settings(const Config& config, const EnvTraits& env) {
  std::vector<UnusedSetting> unused;
  for (const Setting& setting : all_settings()) {
    const auto unmet = std::ranges::find_if(
        setting.scope.needs, [&](const Condition& need) { return !need.holds(config, env); });
    if (unmet == setting.scope.needs.end() || is_off(setting, config)) continue;
    unused.push_back({setting.key, reason(setting, *unmet, config)});
  }
  return unused;
}

void refuse(std::span<const UnusedSetting> unused) {
  if (unused.empty()) return;
  throw UsageError(join(unused | std::views::transform(&UnusedSetting::reason), "\n"));
}

EnvTraits traits_of(const Config& config, const std::optional<EnvSpec>& spec) {
  if (const std::optional<EnvName> native = find_env(config.env)) {
    const bool atari = native->family == "atari";
    return {.family = native->family,
            .gymnasium = false,
            .images = atari,
            .masks_actions = atari && config.fire == FireMode::kForced};
  }
  if (!spec) return {.family = std::string(kGenericFamily)};
  EnvTraits traits = traits_of_custom(*spec);
  traits.gymnasium.reset();
  return traits;
}

EnvTraits traits_of_custom(const EnvSpec& spec) {
  return {.family = std::string(kGenericFamily),
          .gymnasium = false,
          .images = spec.kind == EnvSpec::Kind::kImage,
          .masks_actions = spec.masks_actions};
}

}  // namespace qrush
