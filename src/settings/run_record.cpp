#include "settings/run_record.h"

#include <algorithm>

#include "base/text.h"
#include "env/registry.h"
#include "qrush/error.h"
#include "settings/schema.h"
#include "settings/settings.h"

namespace qrush {
namespace {

constexpr std::string_view kNoteStart = "# written = ";

// This list never changes.
// clang-format off
constexpr std::string_view kFirstReleaseKeys[] = {
  "env", "steps", "stop_score", "time_limit_seconds", "threads", "device", "checkpoint_every",
  "preset", "seed", "num_envs", "eval_every", "eval_episodes", "algorithm", "convolutions",
  "hidden", "network_form", "initialization", "head_init_limit", "input_gain", "dueling", "atoms",
  "value_min", "value_max", "noisy", "noise_scale", "replay_capacity", "learning_starts",
  "batch_size", "train_every", "updates_per_train", "fit_epochs", "target_update_every",
  "target_update_on_episode_end", "target_tau", "prioritized", "priority_exponent",
  "importance_exponent", "importance_anneal_steps", "gamma", "n_step", "n_step_max",
  "backups_per_reward", "double_q", "loss", "clip_rewards", "reward_scale", "terminal_reward",
  "mask_margin", "value_weight", "entropy_weight", "optimizer", "learning_rate",
  "learning_rate_end", "learning_rate_decay_steps", "adam_epsilon", "rmsprop_epsilon",
  "gradient_clip", "max_gradient_norm", "epsilon_schedule", "epsilon_start", "epsilon_end",
  "epsilon_decay_starts", "epsilon_decay_steps", "epsilon_decay_rate", "eval_epsilon",
  "env_kwargs", "image_layout", "frame_skip", "frame_skip_max", "frame_pooling", "sticky_actions",
  "history", "history_padding", "crop_top", "crop_bottom", "noop_max", "fire",
  "life_loss_terminal", "max_episode_frames", "actions", "lander_gravity", "lander_wind",
  "lander_wind_power", "lander_turbulence_power", "rover_cells", "rover_left_reward",
  "rover_right_reward", "rover_step_reward", "rover_slip"};
// clang-format on

bool is_of_first_release(std::string_view key) {
  return std::ranges::contains(kFirstReleaseKeys, key);
}

}  // namespace

// Lines may have been deleted from a record, but nobody writes half of all settings by hand.
bool is_run_record(std::span<const Assignment> assignments) {
  const auto is_listed = [&](std::string_view key) {
    return std::ranges::contains(assignments, key, &Assignment::key);
  };
  return 2 * std::ranges::count_if(kFirstReleaseKeys, is_listed) > std::ssize(kFirstReleaseKeys);
}

std::vector<Assignment> defaults_of_later_settings() {
  std::vector<Assignment> defaults;
  for (const Setting& setting : all_settings()) {
    if (!is_of_first_release(setting.key)) defaults.push_back({setting.key, setting.get({}), ""});
  }
  return defaults;
}

void correct_early_history(std::vector<Assignment>& record, const std::optional<Config>& written) {
  const auto history = std::ranges::find(record, "history", &Assignment::key);
  const bool early = !std::ranges::contains(record, "scale_observations", &Assignment::key);
  if (!early || history == record.end() || !is_run_record(record)) return;
  Config listed;
  for (const Assignment& one : record) {
    if (one.key == "env" || one.key == "history") assign(listed, {&one, 1});
  }
  const std::optional<EnvName> native = find_env(listed.env);
  const bool edited = written && written->history == 0 && listed.history != kAtariHistory;
  if (!edited && !(native && native->family == "atari")) history->value = {int64_t{1}};
}

std::string note_of_written_values(const Config& config) {
  std::vector<std::string> values;
  for (const Setting& setting : all_settings()) {
    const bool shapes_others =
        setting.key == "preset" || setting.key == "init" || setting.key == "dataset";
    if ((shapes_others || !setting.scope.needs.empty()) &&
        setting.text(config) != setting.text({})) {
      values.push_back(formatted("{}={}", setting.key, setting.text(config)));
    }
  }
  return formatted(
      "# By the next line, qrush tells if an edit above would have no effect.\n{}{{{}}}\n",
      kNoteStart, join(values, ", "));
}

std::optional<Config> written_values(std::string_view toml) try {
  const size_t start = toml.rfind(kNoteStart);
  if (start == std::string_view::npos) return std::nullopt;
  const std::string_view line =
      toml.substr(start + 2, toml.find_first_of("\r\n", start) - start - 2);
  std::vector<Assignment> values = parse_settings(line, "");
  for (Assignment& value : values) value.key.erase(0, value.key.find('.') + 1);
  Config config;
  assign(config, values);
  return config;
} catch (const UsageError&) {
  return std::nullopt;  // It is a comment, which its user is free to change.
}

}  // namespace qrush
