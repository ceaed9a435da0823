#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace qrush {

enum class Algorithm { kDqn, kFittedQ, kA3c, kPqn };
enum class BestModelChoice { kHighestScore, kLast };
enum class DeviceKind { kCpu, kCuda };
enum class NetworkForm { kState, kStateAction };
enum class Initialization { kPyTorch, kGlorot, kHe };
enum class DuelingStreams { kShared, kSeparate };
enum class ValueSpacing { kEven, kLogarithmic };
enum class Loss { kHuber, kSquared };
enum class Optimizer { kAdam, kRmsProp, kRAdam };
enum class GradientClip { kNone, kGlobal, kPerTensor };
enum class EpsilonSchedule { kLinear, kExponential };
enum class FramePooling { kMax, kLast };
enum class HistoryPadding { kRepeat, kZeros };
enum class EnvWorkers { kNever, kAuto, kAlways };
enum class ImageLayout { kAuto, kChannelsFirst, kChannelsLast, kFlat };

/// How FIRE is pressed for the agent in games that have it.
enum class FireMode {
  /// Never: the agent has to learn it.
  kNone,
  /// A game opens with no-op frames. Each life opens with FIRE and the action after it; a later
  /// life takes one no-op step first.
  kOnReset,
  /// A game opens with steps of FIRE. After a lost life FIRE is the only action allowed.
  kForced,
};

inline constexpr int kAtariHistory = 4;

struct Convolution {
  int channels = 0;
  int kernel = 0;
  int stride = 0;

  bool operator==(const Convolution&) const = default;
};

/// Every setting of a run, under the name that it has in TOML; docs/settings.md describes each.
/// Periods and schedules count steps summed over all environments.
struct Config {
  // The run.
  std::string env;
  std::string preset;
  std::string label;
  int64_t steps = 100'000;
  uint64_t seed = 0;
  int threads = 0;
  DeviceKind device = DeviceKind::kCpu;
  int num_envs = 1;
  std::optional<double> stop_score;
  std::optional<double> time_limit_seconds;
  int64_t checkpoint_every = 0;
  int64_t eval_every = 0;
  int eval_episodes = 10;
  double eval_epsilon = 0;
  BestModelChoice best_model = BestModelChoice::kHighestScore;

  // Earlier models and logged play.
  /// Paths, or empty. Give them to make_config, which fits the other settings to them.
  std::string init;
  std::string dataset;
  double conservative_weight = 1;
  bool record_play = false;

  // The network.
  /// Zero stands for kAtariHistory in an Atari game, and for 1 elsewhere.
  int history = 0;
  HistoryPadding history_padding = HistoryPadding::kRepeat;
  std::vector<Convolution> convolutions = {{32, 8, 4}, {64, 4, 2}, {64, 3, 1}};
  std::vector<int> hidden = {64, 64};
  NetworkForm network_form = NetworkForm::kState;
  Initialization initialization = Initialization::kPyTorch;
  std::optional<double> head_init_limit;
  double input_gain = 1;
  bool scale_observations = false;
  bool dueling = false;
  int atoms = 1;
  double value_min = -10;
  double value_max = 10;
  ValueSpacing value_spacing = ValueSpacing::kEven;
  bool noisy = false;
  double noise_scale = 0.5;
  std::vector<int> residual_stages;
  int residual_blocks = 2;
  bool layer_norm = false;
  DuelingStreams dueling_streams = DuelingStreams::kShared;
  std::string objective = "auto";

  // Replay and the learning schedule.
  Algorithm algorithm = Algorithm::kDqn;
  int64_t replay_capacity = 100'000;
  int64_t learning_starts = 1'000;
  int batch_size = 32;
  int sequence_steps = 1;
  int64_t train_every = 4;
  int updates_per_train = 1;
  int fit_epochs = 1;
  int64_t target_update_every = 1'000;
  bool target_update_on_episode_end = false;
  double target_tau = 1;
  bool prioritized = false;
  double priority_exponent = 0.5;
  double importance_exponent = 0.4;
  int64_t importance_anneal_steps = 1'000'000;
  int rollout_steps = 32;

  // The learning target.
  double gamma = 0.99;
  int n_step = 1;
  std::optional<int> n_step_max;
  int backups_per_reward = 20;
  bool double_q = false;
  Loss loss = Loss::kHuber;
  bool clip_rewards = false;
  double reward_scale = 1;
  std::optional<double> typical_reward;
  std::optional<double> terminal_reward;
  std::optional<double> mask_margin;
  double value_weight = 0.25;
  double entropy_weight = 0.01;
  bool munchausen = false;
  double munchausen_weight = 0.9;
  double munchausen_temperature = 0.03;
  double q_lambda = 0.65;

  // The optimiser.
  Optimizer optimizer = Optimizer::kAdam;
  double learning_rate = 1e-4;
  std::optional<double> learning_rate_end;
  int64_t learning_rate_decay_starts = 0;
  int64_t learning_rate_decay_steps = 100'000;
  int64_t learning_rate_warmup_steps = 0;
  double adam_epsilon = 1e-8;
  double rmsprop_epsilon = 1e-5;
  GradientClip gradient_clip = GradientClip::kGlobal;
  double max_gradient_norm = 10;

  // Exploration.
  EpsilonSchedule epsilon_schedule = EpsilonSchedule::kLinear;
  double epsilon_start = 1;
  double epsilon_end = 0.05;
  int64_t epsilon_decay_starts = 0;
  int64_t epsilon_decay_steps = 10'000;
  double epsilon_decay_rate = 0.999;
  int random_hold_max = 1;
  double novelty_bonus = 0;

  // Gymnasium environments.
  /// A JSON object, or empty.
  std::string env_kwargs;
  ImageLayout image_layout = ImageLayout::kAuto;
  bool signed_images = false;
  bool grid_codes = false;
  bool mixed_images = false;

  // Workers and players.
  EnvWorkers env_workers = EnvWorkers::kNever;
  std::optional<double> worker_timeout_seconds;
  double random_opponents = 0;

  // Atari.
  int frame_skip = 4;
  /// Above `frame_skip`, each step repeats its action a random number of frames up to this.
  int frame_skip_max = 0;
  FramePooling frame_pooling = FramePooling::kMax;
  double sticky_actions = 0;
  int crop_top = 0;
  int crop_bottom = 0;
  int noop_max = 30;
  FireMode fire = FireMode::kOnReset;
  bool life_loss_terminal = true;
  int64_t max_episode_frames = 108'000;
  /// ALE's action names; empty means the game's minimal set.
  std::vector<std::string> actions;
  bool full_action_set = false;
  std::optional<int> game_mode;
  std::optional<int> game_difficulty;

  // The lunar lander.
  double lander_gravity = -10;
  bool lander_wind = false;
  double lander_wind_power = 15;
  double lander_turbulence_power = 1.5;

  // The rover.
  int rover_cells = 6;
  double rover_left_reward = 100;
  double rover_right_reward = 40;
  double rover_step_reward = 0;
  double rover_slip = 0;

  bool operator==(const Config&) const = default;
};

}  // namespace qrush
