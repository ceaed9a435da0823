#include "settings/schema.h"

#include "settings/setting_kinds.h"
#include "settings/settings_toml.h"

// To add a setting, add a member to Config and a row here, with what it needs to have an effect,
// then run scripts/update_settings_page. Its default must keep the earlier behaviour, since older
// files are read with the defaults.

namespace qrush {
namespace {

using namespace conditions;
using namespace kinds;

template <class... Conditions>
Scope needs(const Conditions&... all) {
  return {.needs = {all...}};
}

template <class Member, class Kind>
Setting row(const char* key, Member Config::* member, const Kind& kind, const char* description,
            const Scope& scope = {}) {
  const auto get = [=](const Config& config) { return kind.write(config.*member); };
  const auto set = [=](Config& config, const SettingValue& value) {
    const auto read = kind.read(value);
    if (!read) return false;
    if constexpr (requires { read->begin(); }) {
      (config.*member).assign(read->begin(), read->end());
    } else {
      config.*member = static_cast<Member>(*read);
    }
    return true;
  };
  return {key, description, kind.describe(), get, set, scope};
}

constexpr Count kSteps{1, 1'000'000'000'000};
constexpr Count kStepsOrZero{0, kSteps.max};
constexpr Real kFraction{0, 1};
constexpr Real kReward{-1e9, 1e9};

// clang-format off
std::vector<SettingSection> make_schema() { return {
{"The environment", SettingUse::kActing, {
  row("env", &Config::env, Name{},
      "A name from `qrush list`, or a label for an environment of your own."),
}},

{"The run's length and upkeep", SettingUse::kManaging, {
  row("steps", &Config::steps, kSteps,
      "Steps to train for. Some presets, among them Atari's `fast`, fit their schedules to it at the start."),
  row("stop_score", &Config::stop_score, OrNone{Real{-1e12, 1e12}},
      "Stop when the mean score of the last 100 games reaches this, once there are 100.",
      needs(kPlay)),
  row("time_limit_seconds", &Config::time_limit_seconds, OrNone{Seconds{{1e-3, 1e9}}},
      "Stop after this long. Each resume has the whole time again."),
  row("label", &Config::label, Caption{},
      "Names the run's arm in reports."),
  row("threads", &Config::threads, Count{0, 1024},
      "Threads to use, up to one for each available core, which 0 means. No result depends on it."),
  row("device", &Config::device, Choice{{"cpu", "cuda"}},
      "Where the network trains. Evaluation and saved models compute on the CPU."),
  row("checkpoint_every", &Config::checkpoint_every, kStepsOrZero,
      "Steps between checkpoints; 0 means every minute, or less often if they take over 1% of it."),
  row("env_workers", &Config::env_workers, Choice{{"never", "auto", "always"}},
      "When Python environments step in processes of their own; \"auto\" is when they are slow.",
      needs(kGymnasium).unless(R"("never")")),
  row("worker_timeout_seconds", &Config::worker_timeout_seconds, OrNone{Seconds{{1e-3, 1e9}}},
      "After this long, a step in a worker counts as hung. If not set, it is 30 seconds, or 20 "
      "times the longest wait so far.", needs(kGymnasium, kWorkers)),
}},

{"The run", SettingUse::kLearning, {
  row("preset", &Config::preset, Name{},
      "The preset that the other settings start from."),
  row("seed", &Config::seed, Count{0, std::numeric_limits<int64_t>::max()},
      "Determines every random number of the run."),
  row("num_envs", &Config::num_envs, Count{1, 1024},
      "Environments that play at once; in A3C, the workers.", needs(kPlay).unless("1")),
  row("eval_every", &Config::eval_every, kStepsOrZero,
      "Steps between evaluations that choose the best model; with 0, training games choose it."),
  row("eval_episodes", &Config::eval_episodes, Count{1, 1'000'000},
      "Games in each of those evaluations.", needs(kEvaluations)),
  row("best_model", &Config::best_model, Choice{{"highest-score", "last"}},
      "Which network is kept as the best; \"last\" suits games whose scores say little."),
  row("random_opponents", &Config::random_opponents, kFraction,
      "The share of self-play's games in which all players but one move at random.",
      needs(kTurns, kPlay).unless("0")),
}},

{"Earlier models and logged play", SettingUse::kLearning, {
  row("init", &Config::init, Location{},
      "A model file, or a run directory for its best model, to start from."),
  row("dataset", &Config::dataset, Location{},
      "An .npz file of logged play, to learn from alone. Each step is then one update."),
  row("conservative_weight", &Config::conservative_weight, Real{0, 1e6},
      "α, the weight of CQL's penalty on the Q of actions that the data set did not take.",
      needs(kDataset).unless("0")),
  row("record_play", &Config::record_play, Flag{},
      "Keep every step, and write them all to play.npz as a data set.", needs(kPlay)),
}},

{"The algorithm", SettingUse::kActing, {
  row("algorithm", &Config::algorithm, Choice{{"dqn", "fitted-q", "a3c", "pqn"}},
      "DQN; fitted Q iteration, which freezes the targets of the whole replay and fits them; "
      "A3C, an actor-critic; or PQN, which learns Q(λ) from rollouts with no target network."),
}},

{"The network", SettingUse::kActing, {
  row("history", &Config::history, Count{0, 16},
      "The latest observations that it sees at once; 0 means 4 in an Atari game, and 1 elsewhere."),
  row("history_padding", &Config::history_padding, Choice{{"repeat", "zeros"}},
      "What stands for those before an episode's first.", needs(kHistory)),
  row("scale_observations", &Config::scale_observations, Flag{},
      "Centre and scale each input from the data, so that its units do not matter."),
  row("convolutions", &Config::convolutions, ListOf{ConvolutionShape{{1, 512}, {1, 16}}, 8},
      "Convolutional layers.", needs(kImages)),
  row("residual_stages", &Config::residual_stages, ListOf{Count{1, 512}, 6},
      "Channels of IMPALA's stages, which follow the convolutions: each is a padded 3×3 "
      "convolution, a max-pool that halves the image, and residual blocks.", needs(kImages)),
  row("residual_blocks", &Config::residual_blocks, Count{0, 8},
      "Residual blocks in each stage.", needs(kImages, kStages).unless("0")),
  row("hidden", &Config::hidden, ListOf{Count{1, 8192}, 16},
      "Widths of the dense hidden layers."),
  row("layer_norm", &Config::layer_norm, Flag{},
      "Normalise the channels of each position before every ReLU.", needs(kHiddenLayer)),
  row("network_form", &Config::network_form, Choice{{"state", "state-action"}},
      "Whether the network maps a state to every Q, or a state and a one-hot action to one Q.",
      needs(kQLearning).unless(R"("state")")),
  row("initialization", &Config::initialization, Choice{{"pytorch", "glorot", "he"}},
      "Initial weights: PyTorch's default; or, with zero biases, Glorot uniform or He normal."),
  row("head_init_limit", &Config::head_init_limit, OrNone{Real{0, 100}},
      "If set, the output layer's weights start uniform within plus and minus this."),
  row("input_gain", &Config::input_gain, Real{1e-6, 1e6},
      "Multiplies the first layer's initial weights and learning rate; 255 acts as if pixels were "
      "not divided by 255."),
  row("dueling", &Config::dueling, Flag{},
      "Give Q as a state's value plus each action's advantage.", needs(kQLearning)),
  row("dueling_streams", &Config::dueling_streams, Choice{{"shared", "separate"}},
      "Whether the value and the advantages share the last hidden layer, or have one each.",
      needs(kDueling).unless(R"("shared")")),
  row("objective", &Config::objective, Name{},
      "What the network predicts for an action: see docs/algorithms.md. \"auto\" is \"scalar\" "
      "with one atom and \"categorical\" with more.", needs(kQLearning).unless(R"("auto")")),
  row("atoms", &Config::atoms, Count{1, 1024},
      "Numbers that describe the distribution of an action's return.",
      needs(kQLearning, kDistribution).unless("1")),
  row("value_min", &Config::value_min, kReward,
      "The lowest return of a categorical distribution.", needs(kCategorical)),
  row("value_max", &Config::value_max, kReward,
      "The highest.", needs(kCategorical)),
  row("value_spacing", &Config::value_spacing, Choice{{"even", "logarithmic"}},
      "How the returns in between are spaced: evenly, or evenly in ln(1 + abs(return)).",
      needs(kCategorical).unless(R"("even")")),
  row("noisy", &Config::noisy, Flag{},
      "Explore by learned noise in the dense layers' weights. A model holds them without it.",
      needs(kQLearning)),
  row("noise_scale", &Config::noise_scale, Real{1e-6, 100},
      "That noise's scale at first, times the square root of a layer's inputs.", needs(kNoisy)),
}},

{"Replay and the learning schedule", SettingUse::kLearning, {
  row("replay_capacity", &Config::replay_capacity, Count{1, 1'000'000'000},
      "The most recent transitions that are kept. They must fit in memory.",
      needs(kReplay, kPlay)),
  row("learning_starts", &Config::learning_starts, kStepsOrZero,
      "Steps before the first update.", needs(kReplay, kPlay).unless("0")),
  row("batch_size", &Config::batch_size, Count{1, 4096},
      "Transitions in each update.", needs(kQLearning)),
  row("sequence_steps", &Config::sequence_steps, Count{1, 4096},
      "Consecutive transitions that are drawn together. They share frames, which saves time.",
      needs(kDqn).unless("1")),
  row("train_every", &Config::train_every, kSteps,
      "Steps between bursts of updates, or between fits.", needs(kReplay, kPlayToPace)),
  row("updates_per_train", &Config::updates_per_train, Count{1, 100'000},
      "Updates in each burst.", needs(kDqn, kPlay).unless("1")),
  row("fit_epochs", &Config::fit_epochs, Count{1, 10'000},
      "Passes over the replay in each of fitted Q's fits, or over each of PQN's rollouts.",
      needs(kEpochs).unless("1")),
  row("rollout_steps", &Config::rollout_steps, Count{1, 10'000},
      "Steps of each environment in a rollout.", needs(kPqn)),
  row("target_update_every", &Config::target_update_every, kStepsOrZero,
      "Steps between copies to the target network; 0 means no periodic copy.",
      needs(kDqn).unless("0")),
  row("target_update_on_episode_end", &Config::target_update_on_episode_end, Flag{},
      "Copy to the target network at the end of each episode.", needs(kDqn, kPlay)),
  row("target_tau", &Config::target_tau, Real{1e-6, 1},
      "The new network's share in each copy; below 1 the update is soft.",
      needs(kReplay, kTargetCopies).unless("1")),
  row("prioritized", &Config::prioritized, Flag{},
      "Draw transitions by the size of their last error, instead of uniformly.", needs(kDqn)),
  row("priority_exponent", &Config::priority_exponent, kFraction,
      "The power of that error.", needs(kPrioritized).unless("0")),
  row("importance_exponent", &Config::importance_exponent, kFraction,
      "How much of the resulting bias is corrected at first.",
      needs(kPrioritized, kUnevenDraws).unless("0")),
  row("importance_anneal_steps", &Config::importance_anneal_steps, kSteps,
      "Steps until all of it is.", needs(kPrioritized, kUnevenDraws, kBiasLeft)),
}},

{"The learning target", SettingUse::kActing, {
  row("gamma", &Config::gamma, kFraction,
      "The discount for each step."),
  row("n_step", &Config::n_step, Count{1, 100},
      "Rewards summed before bootstrapping; in A3C, a worker's steps between its updates.",
      needs(kStepReturns).unless("1")),
  row("n_step_max", &Config::n_step_max, OrNone{Count{1, 100}},
      "If set, n rises from `n_step` to at most this where rewards are sparse.",
      needs(kReplay, kAtLeastNStep)),
  row("backups_per_reward", &Config::backups_per_reward, Count{1, 1'000'000},
      "That n is the replay's steps per reward or terminal, divided by this.", needs(kNCanRise)),
  row("q_lambda", &Config::q_lambda, kFraction,
      "λ, the weight of the later steps' return against the next state's Q.",
      needs(kPqn).unless("0")),
  row("munchausen", &Config::munchausen, Flag{},
      "Add the logarithm of the target network's softmax policy to the reward, and bootstrap from "
      "that policy's soft value.", needs(kReplay)),
  row("munchausen_weight", &Config::munchausen_weight, kFraction,
      "α, the weight of that bonus.", needs(kMunchausen).unless("0")),
  row("munchausen_temperature", &Config::munchausen_temperature, Real{1e-6, 1e6},
      "τ, the temperature of that policy.", needs(kMunchausen)),
  row("double_q", &Config::double_q, Flag{},
      "The online network chooses the next action, and the target network values it.",
      needs(kReplay)),
  row("loss", &Config::loss, Choice{{"huber", "squared"}},
      "The loss on the error of Q.", needs(kQLearning, kScalar)),
  row("clip_rewards", &Config::clip_rewards, Flag{},
      "Learn from rewards clipped to between -1 and 1. Logs always keep the true score."),
  row("reward_scale", &Config::reward_scale, Real{1e-9, 1e9},
      "Multiplies the rewards that learning sees."),
  row("typical_reward", &Config::typical_reward, OrNone{Real{1e-6, 1e6}},
      "If set, learning counts in a unit, found from the data, in which a typical reward has this "
      "size. Q-values come back unscaled.", needs(kUnboundedValues)),
  row("terminal_reward", &Config::terminal_reward, OrNone{kReward},
      "If set, replaces the reward that learning sees when an episode terminates."),
  row("mask_margin", &Config::mask_margin, OrNone{Real{0, 1e9}},
      "If set, Q of a masked action learns to stay this far below the best allowed one, so that "
      "the policy also works without a mask.", needs(kQLearning, kScalar, kStateForm, kMasks)),
  row("value_weight", &Config::value_weight, Real{0, 1e6},
      "The weight in the loss of the value's squared error.", needs(kA3c).unless("0")),
  row("entropy_weight", &Config::entropy_weight, Real{0, 1e6},
      "The weight of the bonus for the policy's entropy.", needs(kA3c).unless("0")),
}},

{"The optimiser", SettingUse::kLearning, {
  row("optimizer", &Config::optimizer, Choice{{"adam", "rmsprop", "radam"}},
      "Adam, centred RMSProp with a decay of 0.95, or rectified Adam."),
  row("learning_rate", &Config::learning_rate, Real{1e-12, 10},
      "The optimiser's step size."),
  row("learning_rate_end", &Config::learning_rate_end, OrNone{Real{0, 10}},
      "If set, the learning rate moves linearly to this."),
  row("learning_rate_decay_starts", &Config::learning_rate_decay_starts, kStepsOrZero,
      "Steps before it begins to.", needs(kRateEnd).unless("0")),
  row("learning_rate_decay_steps", &Config::learning_rate_decay_steps, kSteps,
      "Steps that it takes to get there.", needs(kRateEnd)),
  row("learning_rate_warmup_steps", &Config::learning_rate_warmup_steps, kStepsOrZero,
      "Steps, from the first update on, over which the learning rate rises from zero."),
  row("adam_epsilon", &Config::adam_epsilon, Real{1e-16, 1},
      "Added to the denominator of Adam's step.", needs(kAdam)),
  row("rmsprop_epsilon", &Config::rmsprop_epsilon, Real{1e-16, 1},
      "Added under the root in RMSProp's step.", needs(kRmsProp)),
  row("gradient_clip", &Config::gradient_clip, Choice{{"none", "global", "per-tensor"}},
      "Whether to limit the norm of the whole gradient, or of each tensor's."),
  row("max_gradient_norm", &Config::max_gradient_norm, Real{1e-9, 1e9},
      "That limit.", needs(kClipping)),
}},

{"Exploration", SettingUse::kActing, {
  row("epsilon_schedule", &Config::epsilon_schedule, Choice{{"linear", "exponential"}},
      "How ε, the chance of a random action, moves from its start to its end.",
      needs(kQLearning, kPlay, kEpsilonMoves)),
  row("epsilon_start", &Config::epsilon_start, kFraction,
      "ε at first.", needs(kQLearning, kPlay).unless("0")),
  row("epsilon_end", &Config::epsilon_end, kFraction,
      "ε at last.", needs(kQLearning, kPlay).unless("0")),
  row("epsilon_decay_starts", &Config::epsilon_decay_starts, kStepsOrZero,
      "Steps before ε begins to move.", needs(kQLearning, kPlay, kEpsilonMoves).unless("0")),
  row("epsilon_decay_steps", &Config::epsilon_decay_steps, kSteps,
      "Steps that it then takes.", needs(kQLearning, kPlay, kLinear, kEpsilonMoves)),
  row("epsilon_decay_rate", &Config::epsilon_decay_rate, kFraction,
      "What ε is multiplied by at each step.",
      needs(kQLearning, kPlay, kExponential, kEpsilonFalls)),
  row("random_hold_max", &Config::random_hold_max, Count{1, 100'000},
      "While rewards tell little, ε stays up and a random action is held for up to this many steps.",
      needs(kReplay, kPlay).unless("1")),
  row("novelty_bonus", &Config::novelty_bonus, Real{0, 1e6},
      "While rewards tell little, ε stays up and learning adds this for a new observation.",
      needs(kReplay, kPlay).unless("0")),
  row("eval_epsilon", &Config::eval_epsilon, kFraction,
      "ε in evaluation."),
}},

{"Gymnasium environments", SettingUse::kActing, {
  row("env_kwargs", &Config::env_kwargs, Name{},
      "Keywords for `gymnasium.make`, as a JSON object.", needs(kGymnasium).unless(R"("")")),
  row("image_layout", &Config::image_layout,
      Choice{{"auto", "channels-first", "channels-last", "flat"}},
      "Where an image has its channels; \"flat\" reads it as a plain vector.",
      needs(kImageToLayOut).unless(R"("auto")")),
  row("signed_images", &Config::signed_images, Flag{},
      "Whether floats from -1 to 1 can be an image, as they are in the `generic` presets.",
      needs(kGymnasium).unless("false")),
  row("grid_codes", &Config::grid_codes, Flag{},
      "Whether a small grid of whole numbers is read as codes, with a plane for each.",
      needs(kGymnasium).unless("false")),
  row("mixed_images", &Config::mixed_images, Flag{},
      "Whether an image in a `Dict` or `Tuple` gets convolutions, beside the other parts.",
      needs(kGymnasium).unless("false")),
}},

{"Atari", SettingUse::kActing, {
  row("frame_skip", &Config::frame_skip, Count{1, 60},
      "Emulator frames in each step.", needs(kAtari).unless("1")),
  row("frame_skip_max", &Config::frame_skip_max, Count{0, 60},
      "If above `frame_skip`, each step lasts a random number of frames from that to this.",
      needs(kAtari, kSkipCanVary).unless("0")),
  row("frame_pooling", &Config::frame_pooling, Choice{{"max", "last"}},
      "What a step shows: the maximum of its last two frames, or its last frame.",
      needs(kAtari).unless(R"("last")")),
  row("sticky_actions", &Config::sticky_actions, RealOrFlag{kFraction, 0.25},
      "The chance that a frame repeats the previous frame's action.", needs(kAtari).unless("0")),
  row("crop_top", &Config::crop_top, Count{0, 125},
      "Rows of the screen dropped at the top before resizing.", needs(kAtari).unless("0")),
  row("crop_bottom", &Config::crop_bottom, Count{0, 125},
      "Rows dropped at the bottom.", needs(kAtari).unless("0")),
  row("noop_max", &Config::noop_max, Count{0, 1000},
      "A game opens with a random wait of 1 to this many frames (steps, if `fire` is \"forced\").",
      needs(kAtari).unless("0")),
  row("fire", &Config::fire, Choice{{"none", "on-reset", "forced"}},
      "How FIRE is pressed for the agent: never; at the start of each life; or throughout the "
      "opening wait and as the only action allowed after a lost life.", needs(kAtari)),
  row("life_loss_terminal", &Config::life_loss_terminal, Flag{},
      "A lost life ends the episode for learning. Logs count whole games.", needs(kAtari)),
  row("max_episode_frames", &Config::max_episode_frames, Count{1, 1'000'000'000},
      "A game is cut off after this many frames.", needs(kAtari)),
  row("actions", &Config::actions, ListOf{Name{}, 18},
      "The actions to choose from, such as \"FIRE\"; empty means the whole set.", needs(kAtari)),
  row("full_action_set", &Config::full_action_set, Flag{},
      "Whether that set is the joystick's 18 positions, or only those that the game responds to.",
      needs(kAtari).unless("false")),
  row("game_mode", &Config::game_mode, OrNone{Count{0, 1024}},
      "The game's variation, as ALE numbers them.", needs(kAtari)),
  row("game_difficulty", &Config::game_difficulty, OrNone{Count{0, 3}},
      "The console's difficulty switches, likewise.", needs(kAtari)),
}},

{"The lunar lander", SettingUse::kActing, {
  row("lander_gravity", &Config::lander_gravity, Real{-12, -0.01},
      "Gravity.", needs(kLander)),
  row("lander_wind", &Config::lander_wind, Flag{},
      "Whether wind blows.", needs(kLander)),
  row("lander_wind_power", &Config::lander_wind_power, Real{0, 20},
      "The wind's greatest force.", needs(kLander, kWind).unless("0")),
  row("lander_turbulence_power", &Config::lander_turbulence_power, Real{0, 2},
      "The wind's greatest torque.", needs(kLander, kWind).unless("0")),
}},

{"The rover", SettingUse::kActing, {
  row("rover_cells", &Config::rover_cells, Count{3, 1000},
      "Cells in the row, the two ends included.", needs(kRover)),
  row("rover_left_reward", &Config::rover_left_reward, kReward,
      "What the left end pays.", needs(kRover)),
  row("rover_right_reward", &Config::rover_right_reward, kReward,
      "What the right end pays.", needs(kRover)),
  row("rover_step_reward", &Config::rover_step_reward, kReward,
      "What every other cell pays.", needs(kRover).unless("0")),
  row("rover_slip", &Config::rover_slip, kFraction,
      "The chance of moving the other way.", needs(kRover).unless("0")),
}},
}; }
// clang-format on

}  // namespace

const std::vector<SettingSection>& schema() {
  static const std::vector<SettingSection> sections = make_schema();
  return sections;
}

const Setting* find_setting(std::string_view key) {
  for (const Setting& setting : all_settings()) {
    if (setting.key == key) return &setting;
  }
  return nullptr;
}

std::string Setting::text(const Config& config) const { return format_setting_value(get(config)); }

}  // namespace qrush
