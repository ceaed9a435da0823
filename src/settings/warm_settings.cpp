#include "settings/warm_settings.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "base/text.h"
#include "env/registry.h"
#include "objective/objective_name.h"
#include "settings/settings.h"

namespace qrush {
namespace {

using Keys = std::initializer_list<std::string_view>;

// clang-format off
constexpr Keys kBodyKeys{"hidden", "layer_norm", "network_form"};
constexpr Keys kImageBodyKeys{"convolutions", "residual_stages", "residual_blocks"};
constexpr Keys kInputKeys{"input_gain", "scale_observations", "history_padding"};
constexpr Keys kGymnasiumViewKeys{"image_layout", "signed_images", "grid_codes", "mixed_images"};
constexpr Keys kAtariViewKeys{"frame_skip", "frame_skip_max", "frame_pooling", "crop_top",
                              "crop_bottom", "fire", "life_loss_terminal", "full_action_set"};
constexpr Keys kHeadKeys{"dueling", "dueling_streams", "objective", "atoms", "value_min",
                         "value_max", "value_spacing"};
constexpr Keys kValueKeys{"gamma", "clip_rewards", "reward_scale",
                          "typical_reward", "terminal_reward"};
// clang-format on

// Twice as many as Adam's mean square remembers.
constexpr double kWarmupUpdates = 2'000;

void inherit(Config& config, const Config& model, Keys keys, const IsChosen& is_chosen) {
  take_unless_chosen(config, model, [&](std::string_view key) {
    return is_chosen(key) || !std::ranges::contains(keys, key);
  });
}

bool is_atari(const Config& config) {
  const std::optional<EnvName> native = find_env(config.env);
  return native && native->family == "atari";
}

bool are_both_or_neither_a3c(const Config& first, const Config& second) {
  return (first.algorithm == Algorithm::kA3c) == (second.algorithm == Algorithm::kA3c);
}

bool have_same_outputs(const Config& first, const Config& second) {
  const auto support = [](const Config& config) {
    return std::tuple(config.value_min, config.value_max, config.value_spacing);
  };
  const std::string objective = objective_of(first);
  return are_both_or_neither_a3c(first, second) && objective == objective_of(second) &&
         (objective == "scalar" || first.atoms == second.atoms) &&
         (objective == "scalar" || objective == "quantile" || support(first) == support(second)) &&
         first.dueling == second.dueling &&
         (!first.dueling || first.dueling_streams == second.dueling_streams);
}

double steps_per_update(const Config& config) {
  if (config.algorithm == Algorithm::kA3c) return config.n_step;
  const auto period = static_cast<double>(config.train_every);
  if (config.algorithm == Algorithm::kDqn) return period / config.updates_per_train;
  const double per_epoch = static_cast<double>(config.batch_size) / config.fit_epochs;
  if (config.algorithm == Algorithm::kPqn) return per_epoch;
  return per_epoch * period / static_cast<double>(config.replay_capacity);
}

std::string describe_observations(const EnvSpec& spec) {
  const int channels = spec.history * spec.channels;
  if (spec.kind == EnvSpec::Kind::kVector) return formatted("{} numbers", channels);
  const std::string image = formatted("{}x{}x{} pixels", channels, spec.height, spec.width);
  const int beside = spec.history * spec.numbers_beside_image;
  return beside == 0 ? image : formatted("{} and {} numbers", image, beside);
}

}  // namespace

InitialModel::InitialModel(const std::filesystem::path& path) {
  const std::filesystem::path found = find_model_file(path);
  try {
    file = read_model_file(found);
    config = parse_stored_settings(file.settings_toml);
  } catch (const Error& error) {
    throw Error(formatted("cannot start from {}: {}", found.string(), error.what()));
  }
}

bool InitialModel::has_head_for(const Config& run, const EnvSpec& spec) const {
  // Only a native environment's names for its actions say what they do.
  const bool named = find_env(run.env) && find_env(config.env);
  return have_same_outputs(config, run) && spec.action_count() == file.spec.action_count() &&
         (!named || spec.action_names == file.spec.action_names);
}

void InitialModel::require_body_for(const Config& run, const EnvSpec& spec) const {
  if (describe_observations(spec) != describe_observations(file.spec)) {
    throw UsageError(formatted("init was trained on observations of {}, but this run has {}",
                               describe_observations(file.spec), describe_observations(spec)));
  }
  for (const Keys keys :
       {kBodyKeys, spec.kind == EnvSpec::Kind::kImage ? kImageBodyKeys : Keys()}) {
    for (const std::string_view key : keys) {
      const Setting& setting = *find_setting(key);
      if (setting.text(run) == setting.text(config)) continue;
      throw UsageError(formatted("{0} = {1} does not fit init, whose network has {0} = {2}", key,
                                 setting.text(run), setting.text(config)));
    }
  }
}

void adopt_network(Config& config, const InitialModel& model, const IsChosen& is_chosen) {
  const Config& trained = model.config;
  for (const Keys keys : {kBodyKeys, kImageBodyKeys, kInputKeys}) {
    inherit(config, trained, keys, is_chosen);
  }
  // Gymnasium's wrappers for Atari stack the frames themselves.
  if (is_atari(config) == is_atari(trained) && !is_chosen("history")) {
    config.history = model.file.spec.history;
  }
  if (is_atari(config) && is_atari(trained)) inherit(config, trained, kAtariViewKeys, is_chosen);
  if (config.env == trained.env) inherit(config, trained, {"actions"}, is_chosen);
  if (!find_env(config.env) && !find_env(trained.env)) {
    inherit(config, trained, kGymnasiumViewKeys, is_chosen);
  }
  if (are_both_or_neither_a3c(config, trained)) inherit(config, trained, kHeadKeys, is_chosen);
}

void preserve_skill(Config& config, const InitialModel& model, const EnvSpec& spec,
                    const IsChosen& is_chosen) {
  const bool other_game =
      is_atari(config) && is_atari(model.config) && config.env != model.config.env;
  if (!model.has_head_for(config, spec)) return;
  inherit(config, model.config, kValueKeys, is_chosen);
  if (other_game) return;  // It has everything to explore.

  Config gentle = config;
  gentle.epsilon_start = config.epsilon_end;
  gentle.noise_scale /= 10;
  gentle.random_hold_max = 1;
  gentle.novelty_bonus = 0;
  // A rate that falls begins as high as only a new network can bear.
  gentle.learning_rate = std::clamp(config.learning_rate_end.value_or(config.learning_rate),
                                    config.learning_rate / 4, config.learning_rate);
  gentle.learning_rate_warmup_steps = std::llround(kWarmupUpdates * steps_per_update(config));
  take_unless_chosen(config, gentle, is_chosen);
}

}  // namespace qrush
