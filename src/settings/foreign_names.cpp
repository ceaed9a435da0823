#include "settings/foreign_names.h"

#include <algorithm>
#include <ranges>

#include "base/text.h"

namespace qrush {
namespace {

struct ForeignName {
  /// Separated by spaces.
  std::string_view names;
  std::string_view advice;
};

// clang-format off
constexpr ForeignName kForeignNames[] = {
  // DQN, and QR-DQN.
  {"buffer_size", "use replay_capacity"},
  {"tau", "use target_tau"},
  {"train_freq", "use train_every, which counts the steps of all environments together"},
  {"gradient_steps", "use updates_per_train; for -1, give it the value of train_every"},
  {"n_steps", "use n_step"},
  {"target_update_interval", "use target_update_every"},
  {"exploration_fraction", "use epsilon_decay_steps, which is that fraction times steps"},
  {"exploration_initial_eps", "use epsilon_start"},
  {"exploration_final_eps", "use epsilon_end"},
  {"max_grad_norm", "use max_gradient_norm"},
  {"n_quantiles", "use atoms, with objective = \"quantile\""},
  {"optimize_memory_usage", "there is no counterpart, as each frame is always stored once"},
  {"replay_buffer_class replay_buffer_kwargs handle_timeout_termination",
   "there is no counterpart, as there is one replay, and a time limit always bootstraps"},

  // A2C.
  {"vf_coef", "use value_weight, with the preset a3c"},
  {"ent_coef", "use entropy_weight, with the preset a3c"},
  {"use_rms_prop", "use optimizer = \"rmsprop\""},
  {"rms_prop_eps", "use rmsprop_epsilon, with optimizer = \"rmsprop\""},
  {"gae_lambda normalize_advantage rollout_buffer_class rollout_buffer_kwargs",
   "there is no counterpart, as A3C learns from plain n-step returns"},
  {"use_sde sde_sample_freq log_std_init full_std use_expln squash_output",
   "there is no counterpart, as actions are discrete"},

  // Policies.
  {"policy features_extractor observation_space action_space",
   "there is no counterpart, as the network follows from the environment's spaces"},
  {"policy_kwargs", "use hidden for its net_arch, convolutions for its features, and optimizer"},
  {"net_arch", "use hidden"},
  {"features_dim cnn_output_dim", "use hidden, whose first width follows the convolutions"},
  {"features_extractor_class features_extractor_kwargs", "use convolutions and hidden"},
  {"share_features_extractor", "there is no counterpart, as the policy and the value share all"},
  {"activation_fn", "there is no counterpart, as the activation is always ReLU"},
  {"normalize_images", "use input_gain, where 255 acts as if pixels were not divided by 255"},
  {"ortho_init", "there is no counterpart; initialization has other schemes"},
  {"optimizer_class", "use optimizer"},
  {"optimizer_kwargs", "use adam_epsilon or rmsprop_epsilon for its eps"},
  {"lr_schedule", "use learning_rate, learning_rate_end and learning_rate_decay_steps"},

  // Running and logging.
  {"n_timesteps total_timesteps", "use steps"},
  {"n_envs", "use num_envs"},
  {"eval_freq", "use eval_every"},
  {"n_eval_episodes", "use eval_episodes"},
  {"save_freq", "use checkpoint_every"},
  {"reward_threshold", "use stop_score"},
  {"callback", "use on_episode or on_progress in Python"},
  {"verbose progress_bar", "use progress in Python"},
  {"tensorboard_log tb_log_name", "use out, as every run's directory has TensorBoard events"},
  {"reset_num_timesteps", "use resume, with a higher total of steps"},
  {"log_interval stats_window_size",
   "there is no counterpart, as every game is logged, and means are of the last 100"},
  {"_init_setup_model", "there is no counterpart"},

  // The Zoo's wrappers.
  {"frame_stack n_stack", "use history"},
  {"env_wrapper vec_env_wrapper monitor_kwargs",
   "there is no counterpart: the preset zoo has Atari's preprocessing, and Python takes an "
   "environment that you have wrapped"},
  {"normalize normalize_kwargs norm_obs norm_reward",
   "use scale_observations and typical_reward, which the generic presets set"},
  {"terminal_on_life_loss", "use life_loss_terminal"},
  {"clip_reward", "use clip_rewards"},
  {"action_repeat_probability repeat_action_probability", "use sticky_actions"},
  {"screen_size", "there is no counterpart, as Atari's frames are always 84 by 84"},
};
// clang-format on

bool has_part(std::string_view text, char separator, std::string_view wanted) {
  return std::ranges::any_of(std::views::split(text, separator),
                             [&](auto part) { return std::string_view(part) == wanted; });
}

}  // namespace

std::optional<std::string> advice_on_foreign_name(std::string_view key) {
  const size_t dot = key.rfind('.');
  const std::string_view name = key.substr(dot + 1);
  for (const auto& [names, advice] : kForeignNames) {
    if (has_part(names, ' ', name)) {
      return formatted("for Stable-Baselines3's {}, {}", name, advice);
    }
  }
  return dot == std::string_view::npos ? std::nullopt : advice_on_foreign_name(key.substr(0, dot));
}

}  // namespace qrush
