#include "report/arms.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "settings/schema.h"

namespace qrush {
namespace {

using Keys = std::vector<std::string>;

Keys keys_of_one_run() { return {"env", "seed"}; }

// A run of a newer release may have settings that the others lack.
std::string value_of(const LoggedRun& run, const std::string& key) {
  const auto found = run.settings.find(key);
  return found == run.settings.end() ? "–" : found->second;
}

Keys keys_that_differ(const Runs& runs) {
  std::set<std::string> keys;
  for (const LoggedRun* run : runs) {
    for (const auto& [one, other] : {std::pair(run, runs[0]), std::pair(runs[0], run)}) {
      for (const auto& [key, value] : one->settings) {
        if (value != value_of(*other, key)) keys.insert(key);
      }
    }
  }
  for (const std::string& key : keys_of_one_run()) keys.erase(key);
  return {keys.begin(), keys.end()};
}

bool is_upkeep(const std::string& key) {
  return std::ranges::any_of(schema(), [&](const SettingSection& section) {
    return section.use == SettingUse::kManaging &&
           std::ranges::contains(section.settings, key, &Setting::key);
  });
}

std::vector<Runs> of_one_label(const Runs& runs) {
  if (runs[0]->settings.at("label").empty()) {
    Keys keys = keys_that_differ(runs);
    std::erase_if(keys, is_upkeep);
    return parted(runs, keys);
  }
  // No label makes one task of an environment under different wrappers.
  const auto has_one_form = [](const Runs& of_env) {
    return parted(of_env, Keys{"env_kwargs"}).size() == 1;
  };
  if (std::ranges::all_of(parted(runs, Keys{"env"}), has_one_form)) return {runs};
  return parted(runs, Keys{"env_kwargs"});
}

std::vector<Runs> parted_by_repeats(const Runs& runs) {
  Keys keys;
  for (const Runs& repeats : parted(runs, keys_of_one_run()))
    keys.append_range(keys_that_differ(repeats));
  return parted(runs, keys);
}

/// The fewest settings, the label and the preset first, that tell `arms` apart.
Keys naming_settings(std::span<const Arm> arms, const Keys& differing) {
  Keys candidates{"label", "preset"};
  candidates.append_range(differing);
  std::ranges::stable_partition(candidates,
                                [](auto& key) { return key == "label" || !is_upkeep(key); });
  Keys chosen;
  std::vector<std::vector<std::string>> names(arms.size());
  size_t distinct = 1;
  for (const std::string& key : candidates) {
    auto longer = names;
    for (size_t arm = 0; arm < arms.size(); ++arm) {
      longer[arm].push_back(values_text(arms[arm].runs, key));
    }
    const size_t now_distinct = std::set(longer.begin(), longer.end()).size();
    if (now_distinct == distinct) continue;
    chosen.push_back(key);
    names = std::move(longer);
    distinct = now_distinct;
  }
  return chosen;
}

Runs runs_of(std::span<const Arm> arms) {
  Runs runs;
  for (const Arm& arm : arms) runs.append_range(arm.runs);
  return runs;
}

void name_arms_of_one_label(std::span<Arm> arms) {
  const std::string& label = arms[0].runs[0]->settings.at("label");
  Keys keys = naming_settings(arms, keys_that_differ(runs_of(arms)));
  if (keys.empty() && label.empty()) keys = {"preset"};
  for (Arm& arm : arms) {
    std::vector<std::string> parts;
    for (const std::string& key : keys) {
      parts.push_back(formatted("{} = {}", key, values_text(arm.runs, key)));
    }
    arm.name = join(parts, ", ");
    if (!label.empty()) arm.name = keys.empty() ? label : formatted("{} ({})", label, arm.name);
  }
}

Arm arm_of(const Runs& runs) {
  Arm arm{.runs = runs};
  for (const Runs& repeats : parted(runs, keys_of_one_run())) {
    arm.counted.push_back(std::ranges::max(repeats, {}, &LoggedRun::steps));
  }
  return arm;
}

}  // namespace

std::vector<Runs> parted(const Runs& runs, std::span<const std::string> keys) {
  std::map<std::vector<std::string>, size_t> places;
  std::vector<Runs> parts;
  for (const LoggedRun* run : runs) {
    std::vector<std::string> values;
    for (const std::string& key : keys) values.push_back(value_of(*run, key));
    const auto [place, is_new] = places.emplace(std::move(values), parts.size());
    if (is_new) parts.emplace_back();
    parts[place->second].push_back(run);
  }
  return parts;
}

std::vector<Arm> arms_of(const Runs& runs) {
  std::vector<Arm> arms;
  for (const Runs& labelled : parted(runs, Keys{"label"})) {
    const size_t first = arms.size();
    for (const Runs& alike : of_one_label(labelled)) {
      for (const Runs& part : parted_by_repeats(alike)) arms.push_back(arm_of(part));
    }
    name_arms_of_one_label(std::span(arms).subspan(first));
  }
  return arms;
}

std::vector<std::string> differing_settings(std::span<const Arm> arms) {
  const Keys differing = keys_that_differ(runs_of(arms));
  Keys keys = naming_settings(arms, differing);
  for (const std::string& key : differing) {
    if (!std::ranges::contains(keys, key)) keys.push_back(key);
  }
  std::erase(keys, "label");  // It is in the arm's name.
  return keys;
}

std::string values_text(const Runs& runs, const std::string& key) {
  std::set<std::string> values;
  for (const LoggedRun* run : runs) values.insert(value_of(*run, key));
  return join(values, "; ");
}

}  // namespace qrush
