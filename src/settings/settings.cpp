#include "settings/settings.h"

#include "base/suggest.h"
#include "base/text.h"
#include "io/file.h"
#include "qrush/error.h"
#include "settings/combinations.h"
#include "settings/foreign_names.h"
#include "settings/run_record.h"
#include "settings/schema.h"

namespace qrush {
namespace {

constexpr size_t kMaxSettingsFileBytes = 1 << 20;

std::string hint_for_unknown(std::string_view key) {
  if (const auto advice = advice_on_foreign_name(key)) return formatted(": {}", *advice);
  if (key.contains('.')) return " (settings are not grouped into tables)";
  std::vector<std::string> keys;
  for (const Setting& setting : all_settings()) keys.push_back(setting.key);
  return did_you_mean(key, keys);
}

const Setting& require_setting(const Assignment& assignment) {
  if (const Setting* setting = find_setting(assignment.key)) return *setting;
  throw UsageError(formatted("{}there is no setting '{}'{}", assignment.origin, assignment.key,
                             hint_for_unknown(assignment.key)));
}

void assign_value(Config& config, const Setting& setting, const SettingValue& value,
                  std::string_view origin) {
  if (setting.set(config, value)) return;
  throw UsageError(formatted("{}{} must be {}, not {}", origin, setting.key, setting.accepts,
                             format_setting_value(value)));
}

std::string section_toml(const SettingSection& section, const Config& config) {
  std::string toml;
  for (const Setting& setting : section.settings) {
    toml += formatted("{} = {}\n", setting.key, setting.text(config));
  }
  return toml;
}

}  // namespace

void assign(Config& config, std::span<const Assignment> assignments) {
  for (const Assignment& assignment : assignments) {
    assign_value(config, require_setting(assignment), assignment.value, assignment.origin);
  }
}

void set(Config& config, std::string_view key, std::string_view value) {
  const Assignment assignment{std::string(key), parse_setting_value(value), ""};
  assign(config, {&assignment, 1});
}

void validate(const Config& config) {
  Config scratch;
  for (const Setting& setting : all_settings()) {
    assign_value(scratch, setting, setting.get(config), "");
  }
  require_compatible(config);
}

std::string read_settings_text(const std::filesystem::path& file) {
  try {
    return read_file(file, kMaxSettingsFileBytes);
  } catch (const Error& error) {
    throw UsageError(error.what());
  }
}

std::vector<Assignment> read_settings_file(const std::filesystem::path& file) {
  std::vector<Assignment> assignments = parse_settings(read_settings_text(file), file.string());
  correct_early_history(assignments);
  return assignments;
}

std::string to_toml(const Config& config) {
  std::string toml;
  for (const SettingSection& section : schema()) {
    toml += formatted("# {}\n{}\n", section.title, section_toml(section, config));
  }
  return toml + note_of_written_values(config);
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
    std::vector<Assignment> assignments = parse_settings(toml, "its settings");
    correct_early_history(assignments);
    Config config;
    assign(config, assignments);
    return config;
  } catch (const UsageError& error) {
    throw Error(formatted("{}; a newer qrush may have written it", error.what()));
  }
}

void require_same_run(const Config& before, const Config& after) {
  for (const SettingSection& section : schema()) {
    if (section.use == SettingUse::kManaging) continue;
    for (const Setting& setting : section.settings) {
      const std::string was = setting.text(before);
      const std::string is = setting.text(after);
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
    page += formatted(
        "\n## {}\n\n| setting | meaning | needs | accepts | default |\n|---|---|---|---|---|\n",
        section.title);
    for (const Setting& setting : section.settings) {
      const auto needs = setting.scope.needs | std::views::transform(&Condition::what);
      page += formatted("| `{}` | {} | {} | {} | `{}` |\n", setting.key, setting.description,
                        join(needs, "; "), setting.accepts, setting.text(Config{}));
    }
  }
  return page;
}

}  // namespace qrush
