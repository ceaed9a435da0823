#include "settings/make_config.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "env/history.h"
#include "env/registry.h"
#include "io/run_files.h"
#include "qrush/error.h"
#include "settings/budget.h"
#include "settings/generic_preset.h"
#include "settings/offline_settings.h"
#include "settings/presets.h"
#include "settings/run_record.h"
#include "settings/schema.h"
#include "settings/settings.h"
#include "settings/warm_settings.h"

namespace qrush {
namespace {

std::string preset_name(const Config& config) {
  return config.preset.empty() ? std::string(kDefaultPreset) : *as_word({config.preset});
}

/// All that comes from the user rather than from a preset.
class UserSettings {
 public:
  explicit UserSettings(const ConfigSources& sources) {
    if (!sources.file.empty()) {
      const std::string toml = read_settings_text(sources.file);
      std::vector<Assignment> listed = parse_settings(toml, sources.file.string());
      const std::optional<Config> written = written_values(toml);
      correct_early_history(listed, written);
      add(listed, written);
      prefer_copy_of_init(sources.file.parent_path() / kInitialModelFile);
    }
    std::vector<Assignment> overrides;
    overrides.reserve(sources.overrides.size());
    for (const auto& [key, value] : sources.overrides) {
      overrides.push_back({key, parse_setting_value(value), ""});
    }
    add(overrides);
    if (!sources.env.empty()) add({{"env", {sources.env}, ""}});
    if (!sources.preset.empty()) add({{"preset", {sources.preset}, ""}});
  }

  std::vector<Assignment> in_order;
  /// By key, the origins of the values that the user chose, and did not merely take from a record.
  std::map<std::string, std::string> chosen;
  std::optional<std::string> recorded_preset;
  /// The settings of a record were fitted to these already.
  bool recorded_init = false;
  bool recorded_dataset = false;

 private:
  // What a run started from may have changed or gone since.
  void prefer_copy_of_init(const std::filesystem::path& copy) {
    std::error_code ignored;
    if (!recorded_init || chosen.contains("init") || !exists(copy, ignored)) return;
    in_order.push_back({"init", {copy.string()}, ""});
  }

  void add(const std::vector<Assignment>& group, const std::optional<Config>& written = {}) {
    in_order.append_range(group);
    for (const Assignment& assignment : group) chosen[assignment.key] = assignment.origin;
    if (!is_run_record(group)) return;

    in_order.insert_range(in_order.begin(), defaults_of_later_settings());
    Config listed;
    assign(listed, group);
    const Config& original = written ? *written : listed;
    for (const Assignment& assignment : group) {
      const Setting& setting = *find_setting(assignment.key);
      if (setting.text(listed) == setting.text(original)) chosen.erase(setting.key);
    }
    if (!listed.preset.empty()) recorded_preset = preset_name(original);
    recorded_init = !original.init.empty();
    recorded_dataset = !original.dataset.empty();
  }
};

// A preset's value gives way where it would defeat, or rule out, one that the user gave.
void yield_to_users(Config& config, std::span<const Assignment> users) {
  const auto given = [&](std::string_view key) {
    return std::ranges::contains(users, key, &Assignment::key);
  };
  const auto unless_given = [&](std::string_view key, std::string_view value) {
    if (!given(key)) set(config, key, value);
  };
  if (given("eval_every") && config.eval_every > 0 && config.eval_every <= config.steps) {
    unless_given("best_model", "highest-score");
  }
  // One who scales by hand means the network to see the result.
  if (given("reward_scale") && config.reward_scale != 1) unless_given("typical_reward", "none");
  if (given("input_gain") && config.input_gain != 1) {
    for (const char* key : {"scale_observations", "grid_codes"}) unless_given(key, "false");
  }
  if (given("atoms") && config.atoms == 1) unless_given("objective", "auto");
  if (given("munchausen") && config.munchausen) unless_given("double_q", "false");
  if (given("algorithm") && config.algorithm == Algorithm::kPqn) {
    for (const char* key : {"double_q", "munchausen", "prioritized"}) unless_given(key, "false");
    unless_given("n_step_max", "none");
  }
}

void fit_to_beginnings(Config& config, const std::optional<InitialModel>& model,
                       const EnvProfile& profile, const IsChosen& is_chosen, bool fits_dataset) {
  if (model) adopt_network(config, *model, is_chosen);
  if (!model && !fits_dataset) return;
  const EnvSpec spec = find_env(config.env) ? make_env(config, 0)->spec() : profile.spec;
  if (fits_dataset) fit_to_dataset(config, spec.kind == EnvSpec::Kind::kImage, is_chosen);
  if (!model || spec.channels == 0) return;  // A draft does not know its environment yet.
  model->require_body_for(config, with_history(config, spec));
  preserve_skill(config, *model, spec, is_chosen);
}

Config layered(const ConfigSources& sources, const UserSettings& settings,
               const std::filesystem::path& base = {}) {
  const std::span<const Assignment> users = settings.in_order;
  // The user's settings come last, but say which environment and preset come before them.
  Config named;
  assign(named, users);
  if (named.env.empty()) throw UsageError("name an environment; `qrush list` shows them all");
  const EnvName env = sources.allow_custom_env && !find_env(named.env)
                          ? EnvName{named.env, std::string(kGenericFamily), ""}
                          : require_env(named.env);
  locate_files(named, base);
  std::optional<InitialModel> model;
  if (!named.init.empty() && !settings.recorded_init) model.emplace(named.init);
  if (model && model->config.algorithm == Algorithm::kA3c && named.preset.empty() &&
      named.dataset.empty() && !settings.chosen.contains("algorithm")) {
    named.preset = "a3c";
  }
  const std::string preset = preset_name(named);

  Config config;
  if (env.family == kGenericFamily) {
    config = generic_preset(preset, sources.profile, users);
  } else {
    assign(config, preset_settings(env.family, preset, env.name));
    if (const auto speed = preset_steps_per_second(env.family, preset)) {
      fit_to_budget(config, *speed, users);
    }
  }
  const std::vector<Assignment> of_id = parse_settings(env.settings_toml, named.env);
  assign(config, of_id);
  assign(config, users);
  if (config.history == 0) config.history = env.family == "atari" ? kAtariHistory : 1;
  config.env = env.name;
  config.preset = preset;
  locate_files(config, base);
  const auto is_chosen = [&](std::string_view key) {
    return settings.chosen.contains(std::string(key)) ||
           std::ranges::contains(of_id, key, &Assignment::key);
  };
  fit_to_beginnings(config, model, sources.profile, is_chosen,
                    !config.dataset.empty() && !settings.recorded_dataset);
  yield_to_users(config, users);
  return config;
}

EnvTraits traits_in(const ConfigSources& sources, const Config& config) {
  const EnvSpec& spec = sources.profile.spec;
  if (spec.channels == 0) return traits_of(config, std::nullopt);
  EnvTraits traits = traits_of(config, spec);
  traits.turn_based = sources.profile.turn_based;
  return traits;
}

// What the preset that `config` names may have given it, beginning with nothing at all.
std::vector<Config> possible_beginnings(const Config& config, const EnvTraits& env) {
  std::vector<Config> beginnings(1);
  if (!std::ranges::contains(list_presets(env.family), config.preset, &Preset::name)) {
    return beginnings;
  }
  if (env.family == kGenericFamily) {
    beginnings.append_range(generic_presets_like(config));
  } else {
    assign(beginnings.emplace_back(), preset_settings(env.family, config.preset, config.env));
    if (preset_steps_per_second(env.family, config.preset)) {
      beginnings.push_back(beginnings.back());
      copy_fitted(config, beginnings.back());
    }
  }
  return beginnings;
}

}  // namespace

void locate_files(Config& config, const std::filesystem::path& base) {
  const auto locate = [&](std::string& path) {
    if (!path.empty()) path = std::filesystem::absolute(base / path).string();
  };
  locate(config.init);
  if (!config.dataset.starts_with(kDatasetInMemory)) locate(config.dataset);
}

Config draft_config(const ConfigSources& sources) {
  return layered(sources, UserSettings(sources));
}

Resolution resolve(const ConfigSources& sources, const std::filesystem::path& base) {
  const UserSettings users(sources);
  Resolution result{layered(sources, users, base), {}};
  const Config& config = result.config;
  validate(config);
  for (const auto& [key, reason] : unused_settings(config, traits_in(sources, config))) {
    const auto chosen = users.chosen.find(key);
    if (chosen != users.chosen.end()) result.unused.push_back({key, chosen->second + reason});
  }
  if (users.recorded_preset.value_or(config.preset) != config.preset) {
    result.unused.push_back(
        {"preset", formatted("preset = \"{}\" would have no effect: the settings of a whole run, "
                             "which began from \"{}\", override all of it",
                             config.preset, *users.recorded_preset)});
  }
  return result;
}

std::vector<UnusedSetting> unused_by_hand(const Config& config, const EnvTraits& env) {
  const std::vector<Config> beginnings = possible_beginnings(config, env);
  std::vector<UnusedSetting> unused = unused_settings(config, env);
  std::erase_if(unused, [&](const UnusedSetting& one) {
    const Setting& setting = *find_setting(one.key);
    return std::ranges::contains(beginnings, setting.text(config),
                                 [&](const Config& beginning) { return setting.text(beginning); });
  });
  return unused;
}

Config with_unused_reset(Config config, const EnvTraits& env) {
  for (const UnusedSetting& unused : unused_by_hand(config, env)) {
    const Setting& setting = *find_setting(unused.key);
    setting.set(config, setting.get({}));
  }
  return config;
}

Config make_config(const ConfigSources& sources) {
  const auto [config, unused] = resolve(sources);
  refuse(unused);
  // Any that are left came from a record, and `train` would take them for the caller's own.
  return with_unused_reset(config, traits_in(sources, config));
}

}  // namespace qrush
