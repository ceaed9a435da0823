#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "objective/objective_name.h"
#include "qrush/config.h"

namespace qrush {

/// What is known of a run's environment. An unknown trait is given the benefit of the doubt.
struct EnvTraits {
  /// As for presets.
  std::string family;
  std::optional<bool> gymnasium{};
  std::optional<bool> images{};
  std::optional<bool> masks_actions{};
  std::optional<bool> turn_based{};
};

/// Something that a setting needs in order to have an effect.
struct Condition {
  /// Completes "it needs ...".
  std::string_view what;
  /// The one or two settings that decide it.
  std::array<std::string_view, 2> keys;
  bool (*holds)(const Config&, const EnvTraits&);
};

inline bool has_replay(const Config& config) {
  return config.algorithm == Algorithm::kDqn || config.algorithm == Algorithm::kFittedQ;
}

// clang-format off
namespace conditions {

using Run = const Config&;
using Env = const EnvTraits&;

// The environment.
inline constexpr Condition kAtari{"an Atari game", {"env"},
    [](Run, Env env) { return env.family == "atari"; }};
inline constexpr Condition kLander{"the native lander", {"env"},
    [](Run, Env env) { return env.family == "lunarlander"; }};
inline constexpr Condition kRover{"the rover", {"env"},
    [](Run, Env env) { return env.family == "rover"; }};
inline constexpr Condition kGymnasium{"a Gymnasium environment", {"env"},
    [](Run, Env env) { return env.gymnasium.value_or(true); }};
inline constexpr Condition kImages{"images", {"env"},
    [](Run, Env env) { return env.images.value_or(true); }};
// A flat layout leaves no image, whether or not there was one.
inline constexpr Condition kImageToLayOut{"images from Gymnasium", {"env"}, [](Run run, Env env) {
    return run.image_layout == ImageLayout::kFlat
               ? kGymnasium.holds(run, env) || !kImages.holds(run, env)
               : kGymnasium.holds(run, env) && kImages.holds(run, env); }};
inline constexpr Condition kMasks{"action masks", {"env"},
    [](Run, Env env) { return env.masks_actions.value_or(true); }};
inline constexpr Condition kTurns{"a turn-based game", {"env"},
    [](Run run, Env env) { return kGymnasium.holds(run, env) && env.turn_based.value_or(true); }};
inline constexpr Condition kWorkers{"workers", {"env_workers"},
    [](Run run, Env) { return run.env_workers != EnvWorkers::kNever; }};
inline constexpr Condition kSkipCanVary{"a value from `frame_skip` up", {"frame_skip"},
    [](Run run, Env) { return run.frame_skip_max >= run.frame_skip; }};
inline constexpr Condition kHistory{"`history` above 1", {"history"}, [](Run run, Env env) {
    return run.history > 1 || (run.history == 0 && kAtari.holds(run, env)); }};
inline constexpr Condition kWind{"`lander_wind`", {"lander_wind"},
    [](Run run, Env) { return run.lander_wind; }};

// The algorithm.
inline constexpr Condition kDqn{"DQN", {"algorithm"},
    [](Run run, Env) { return run.algorithm == Algorithm::kDqn; }};
inline constexpr Condition kA3c{"A3C", {"algorithm"},
    [](Run run, Env) { return run.algorithm == Algorithm::kA3c; }};
inline constexpr Condition kPqn{"PQN", {"algorithm"},
    [](Run run, Env) { return run.algorithm == Algorithm::kPqn; }};
inline constexpr Condition kQLearning{"Q-learning", {"algorithm"},
    [](Run run, Env) { return run.algorithm != Algorithm::kA3c; }};
inline constexpr Condition kReplay{"DQN or fitted Q", {"algorithm"},
    [](Run run, Env) { return has_replay(run); }};
inline constexpr Condition kEpochs{"fitted Q or PQN", {"algorithm"},
    [](Run run, Env env) { return run.algorithm == Algorithm::kFittedQ || kPqn.holds(run, env); }};
inline constexpr Condition kStepReturns{"DQN, fitted Q or A3C", {"algorithm"},
    [](Run run, Env) { return run.algorithm != Algorithm::kPqn; }};
inline constexpr Condition kTargetCopies{"target copies",
    {"target_update_every", "target_update_on_episode_end"}, [](Run run, Env) {
    return run.algorithm == Algorithm::kFittedQ || run.target_update_every > 0 ||
           run.target_update_on_episode_end; }};

// The source of experience.
inline constexpr Condition kDataset{"`dataset`", {"dataset"},
    [](Run run, Env) { return !run.dataset.empty(); }};
inline constexpr Condition kPlay{"play of its own", {"dataset"},
    [](Run run, Env) { return run.dataset.empty(); }};
// With a data set, each step is one update.
inline constexpr Condition kPlayToPace{kPlay.what, kPlay.keys,
    [](Run run, Env) { return run.dataset.empty() || run.train_every == 1; }};

// The network.
inline constexpr Condition kStages{"`residual_stages`", {"residual_stages"},
    [](Run run, Env) { return !run.residual_stages.empty(); }};
inline constexpr Condition kHiddenLayer{"a hidden layer", {"hidden"}, [](Run run, Env env) {
    const bool convolves = !run.convolutions.empty() || kStages.holds(run, env);
    return !run.hidden.empty() || (convolves && kImages.holds(run, env)); }};
inline constexpr Condition kStateForm{"the \"state\" form", {"network_form"},
    [](Run run, Env) { return run.network_form == NetworkForm::kState; }};
inline constexpr Condition kDueling{"`dueling`", {"dueling"},
    [](Run run, Env) { return run.dueling; }};
inline constexpr Condition kScalar{"a scalar Q", {"objective", "atoms"},
    [](Run run, Env) { return objective_of(run) == "scalar"; }};
inline constexpr Condition kDistribution{"a distribution", {"objective"},
    [](Run run, Env) { return objective_of(run) != "scalar"; }};
inline constexpr Condition kCategorical{"a categorical distribution", {"objective", "atoms"},
    [](Run run, Env) { return has_support(run); }};
inline constexpr Condition kUnboundedValues{"a scalar Q, quantiles or A3C", {"objective", "atoms"},
    [](Run run, Env env) { return !kCategorical.holds(run, env); }};
inline constexpr Condition kNoisy{"`noisy`", {"noisy"},
    [](Run run, Env) { return run.noisy; }};

// Learning.
inline constexpr Condition kEvaluations{"`eval_every`", {"eval_every"},
    [](Run run, Env) { return run.eval_every > 0; }};
inline constexpr Condition kPrioritized{"`prioritized`", {"prioritized"},
    [](Run run, Env) { return run.prioritized; }};
inline constexpr Condition kUnevenDraws{"`priority_exponent` above 0", {"priority_exponent"},
    [](Run run, Env) { return run.priority_exponent > 0; }};
inline constexpr Condition kBiasLeft{"`importance_exponent` below 1", {"importance_exponent"},
    [](Run run, Env) { return run.importance_exponent < 1; }};
inline constexpr Condition kAtLeastNStep{"a value from `n_step` up", {"n_step"},
    [](Run run, Env) { return run.n_step_max >= run.n_step; }};
inline constexpr Condition kNCanRise{"`n_step_max` above `n_step`", {"n_step_max", "n_step"},
    [](Run run, Env) { return run.n_step_max > run.n_step; }};
inline constexpr Condition kMunchausen{"`munchausen`", {"munchausen"},
    [](Run run, Env) { return run.munchausen; }};

// The optimiser.
inline constexpr Condition kAdam{"Adam or RAdam", {"optimizer"},
    [](Run run, Env) { return run.optimizer != Optimizer::kRmsProp; }};
inline constexpr Condition kRmsProp{"RMSProp", {"optimizer"},
    [](Run run, Env) { return run.optimizer == Optimizer::kRmsProp; }};
inline constexpr Condition kRateEnd{"`learning_rate_end`", {"learning_rate_end"},
    [](Run run, Env) { return run.learning_rate_end.has_value(); }};
inline constexpr Condition kClipping{"`gradient_clip`", {"gradient_clip"},
    [](Run run, Env) { return run.gradient_clip != GradientClip::kNone; }};

// Exploration.
inline constexpr Condition kEpsilonMoves{"an ε that changes", {"epsilon_start", "epsilon_end"},
    [](Run run, Env) { return run.epsilon_start != run.epsilon_end; }};
inline constexpr Condition kEpsilonFalls{"an ε that falls", {"epsilon_start", "epsilon_end"},
    [](Run run, Env) { return run.epsilon_start > run.epsilon_end; }};
inline constexpr Condition kLinear{"the linear schedule", {"epsilon_schedule"},
    [](Run run, Env) { return run.epsilon_schedule == EpsilonSchedule::kLinear; }};
inline constexpr Condition kExponential{"the exponential schedule", {"epsilon_schedule"},
    [](Run run, Env) { return run.epsilon_schedule == EpsilonSchedule::kExponential; }};

}  // namespace conditions
// clang-format on

}  // namespace qrush
