#include "settings/settings.h"

#include "base/suggest.h"
#include "base/text.h"
#include "io/file.h"
#include "qrush/error.h"
#include "settings/schema.h"

namespace qrush {
namespace {

constexpr size_t kMaxSettingsFileBytes = 1 << 20;

const Setting& find_setting(const Assignment& assignment) {
  std::vector<std::string> keys;
  for (const SettingSection& section : schema()) {
    for (const Setting& setting : section.settings) {
      if (setting.key == assignment.key) return setting;
      keys.push_back(setting.key);
    }
  }
  const std::string hint = assignment.key.find('.') == std::string::npos
                               ? did_you_mean(assignment.key, keys)
                               : " (settings are not grouped into tables)";
  throw UsageError(
      formatted("{}there is no setting '{}'{}", assignment.origin, assignment.key, hint));
}

void assign_value(Config& config, const Setting& setting, const SettingValue& value,
                  std::string_view origin) {
  if (setting.set(config, value)) return;
  throw UsageError(formatted("{}{} must be {}, not {}", origin, setting.key, setting.accepts,
                             format_setting_value(value)));
}

std::string value_text(const Setting& setting, const Config& config) {
  return format_setting_value(setting.get(config));
}

std::string section_toml(const SettingSection& section, const Config& config) {
  std::string toml;
  for (const Setting& setting : section.settings) {
    toml += formatted("{} = {}\n", setting.key, value_text(setting, config));
  }
  return toml;
}

}  // namespace

void assign(Config& config, std::span<const Assignment> assignments) {
  for (const Assignment& assignment : assignments) {
    assign_value(config, find_setting(assignment), assignment.value, assignment.origin);
  }
}

void set(Config& config, std::string_view key, std::string_view value) {
  const Assignment assignment{std::string(key), parse_setting_value(value), ""};
  assign(config, {&assignment, 1});
}

void validate(const Config& config) {
  Config scratch;
  for (const SettingSection& section : schema()) {
    for (const Setting& setting : section.settings) {
      assign_value(scratch, setting, setting.get(config), "");
    }
  }
  if (config.batch_size > config.replay_capacity) {
    throw UsageError(formatted("batch_size ({}) must not be above replay_capacity ({})",
                               config.batch_size, config.replay_capacity));
  }
}

std::vector<Assignment> read_settings_file(const std::filesystem::path& file) {
  try {
    return parse_settings(read_file(file, kMaxSettingsFileBytes), file.string());
  } catch (const Error& error) {
    throw UsageError(error.what());
  }
}

std::string to_toml(const Config& config) {
  std::string toml;
  for (const SettingSection& section : schema()) {
    toml += formatted("{}# {}\n{}", toml.empty() ? "" : "\n", section.title,
                      section_toml(section, config));
  }
  return toml;
}

std::string acting_settings_toml(const Config& config) {
  std::string toml;
  for (const SettingSection& section : schema()) {
    if (section.use == SettingUse::kActing) toml += section_toml(section, config);
  }
  return toml;
}

Config parse_stored_settings(std::string_view toml) {
  try {
    Config config;
    assign(config, parse_settings(toml, "its settings"));
    return config;
  } catch (const UsageError& error) {
    throw Error(formatted("{}; a newer qrush may have written it", error.what()));
  }
}

void require_same_run(const Config& before, const Config& after) {
  for (const SettingSection& section : schema()) {
    if (section.use == SettingUse::kManaging) continue;
    for (const Setting& setting : section.settings) {
      const std::string was = value_text(setting, before);
      const std::string is = value_text(setting, after);
      if (was == is) continue;
      throw UsageError(
          formatted("{} cannot change from {} to {} within a run", setting.key, was, is));
    }
  }
}

std::string did_you_mean(std::string_view name, std::span<const std::string> candidates) {
  const auto guess = nearest(name, candidates);
  return guess ? formatted(" (did you mean '{}'?)", *guess) : "";
}

std::string settings_reference() {
  std::string page;
  for (const SettingSection& section : schema()) {
    page += formatted("\n## {}\n\n| setting | meaning | accepts | default |\n|---|---|---|---|\n",
                      section.title);
    for (const Setting& setting : section.settings) {
      page += formatted("| `{}` | {} | {} | `{}` |\n", setting.key, setting.description,
                        setting.accepts, value_text(setting, Config{}));
    }
  }
  return page;
}

}  // namespace qrush
