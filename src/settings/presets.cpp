#include "settings/presets.h"

#include <algorithm>

#include "base/text.h"
#include "qrush/error.h"
#include "settings/settings.h"

// Besides settings, a preset file has a `description`, may `include` files whose lines it then
// overrides, and may have tables `[only.NAME]` that apply to the environment NAME alone.
// With `steps_per_second`, its usual speed on two cores, it is fitted to the run's budget.

namespace qrush {
namespace {

constexpr std::string_view kSpeedKey = "steps_per_second";

std::vector<Assignment> parse_preset(std::string_view path) {
  for (const PresetFile& file : preset_files()) {
    if (file.path == path) return parse_settings(file.text, formatted("presets/{}.toml", path));
  }
  throw Error(formatted("there is no file presets/{}.toml", path));
}

void append_preset(std::string_view path, std::string_view env, std::vector<Assignment>& settings) {
  const std::string own_table = formatted("only.{}.", env);
  std::vector<Assignment> general;
  std::vector<Assignment> particular;
  for (Assignment& line : parse_preset(path)) {
    if (line.key == "include") {
      for (const SettingValue& included : as_list(line.value)) {
        append_preset(std::get<std::string>(included.held), env, settings);
      }
    } else if (line.key.starts_with(own_table)) {
      line.key.erase(0, own_table.size());
      particular.push_back(line);
    } else if (line.key != "description" && !line.key.starts_with("only.")) {
      general.push_back(line);
    }
  }
  settings.insert(settings.end(), general.begin(), general.end());
  settings.insert(settings.end(), particular.begin(), particular.end());
}

}  // namespace

std::vector<Preset> list_presets(std::string_view family) {
  const std::string folder = formatted("{}/", family);
  std::vector<Preset> presets;
  for (const PresetFile& file : preset_files()) {
    if (!file.path.starts_with(folder)) continue;
    Preset& preset = presets.emplace_back(Preset{std::string(file.path.substr(folder.size())), ""});
    for (const Assignment& line : parse_preset(file.path)) {
      if (line.key == "description") preset.description = std::get<std::string>(line.value.held);
    }
  }
  return presets;
}

std::vector<Assignment> preset_settings(std::string_view family, std::string_view name,
                                        std::string_view env) {
  std::vector<std::string> names;
  for (const Preset& preset : list_presets(family)) names.push_back(preset.name);
  if (std::find(names.begin(), names.end(), name) == names.end()) {
    throw UsageError(formatted("{} has no preset '{}'{}; it has {}",
                               family == kGenericFamily ? "an environment that is not native" : env,
                               name, did_you_mean(name, names), join(names, ", ")));
  }
  std::vector<Assignment> settings;
  append_preset(formatted("{}/{}", family, name), env, settings);
  std::erase_if(settings, [](const Assignment& line) { return line.key == kSpeedKey; });
  return settings;
}

std::optional<double> preset_steps_per_second(std::string_view family, std::string_view name) {
  std::vector<Assignment> lines;
  append_preset(formatted("{}/{}", family, name), "", lines);
  const auto last = std::ranges::find_last(lines, kSpeedKey, &Assignment::key);
  return last.empty() ? std::nullopt : as_real(last.front().value);
}

}  // namespace qrush
