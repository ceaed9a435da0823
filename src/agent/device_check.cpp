#include "agent/device_check.h"

#include <cmath>

#include "base/text.h"
#include "env/noise_env.h"

namespace qrush {
namespace {

// Rounding alone opens the odd ReLU on one device only, which makes a few thousandths.
constexpr double kMaxRelativeDifference = 0.02;

Config single_update_config(Config config, uint64_t seed) {
  config.seed = seed;
  config.replay_capacity = config.learning_starts = config.train_every = config.batch_size;
  config.rollout_steps = config.batch_size;
  config.updates_per_train = config.fit_epochs = 1;
  config.target_tau = 1;
  config.scale_observations = false;  // A new scaling would hide the update's change.
  config.typical_reward.reset();
  config.epsilon_start = config.epsilon_end = 0;
  // A large step that follows the gradient's size, and not just its sign.
  config.learning_rate = config.adam_epsilon = config.rmsprop_epsilon = 1;
  config.learning_rate_end.reset();
  config.learning_rate_warmup_steps = 0;
  return config;
}

// The change to each tensor, and the values that the agent acted on.
Weights effects_of_one_update(const Device& device, const Config& config, const EnvSpec& spec,
                              ThreadPool& pool) {
  const auto factory = [&](uint64_t seed) { return std::make_unique<NoiseEnv>(spec, seed); };
  const auto envs = make_env_group(factory, 1, config.seed, pool);
  const auto agent = make_agent(config, *envs, pool, device);
  const Weights before = agent->weights();
  Tensor acting{"the value of the best action", {}, {}};
  while (agent->updates() == 0) {
    for (const GameRecord& game : agent->advance(INT64_MAX))
      acting.values.push_back(game.mean_max_q);
  }
  Weights change = agent->weights();
  for (size_t i = 0; i < change.size(); ++i) {
    std::ranges::transform(change[i].values, before[i].values, change[i].values.begin(),
                           std::minus());
    change[i].name.insert(0, "the change to ");
  }
  change.push_back(acting);
  return change;
}

// Says how the first tensor that differs does so; empty if none does.
std::string first_difference(const Weights& found, const Weights& expected) {
  for (size_t tensor = 0; tensor < expected.size(); ++tensor) {
    const std::vector<float>& wanted = expected[tensor].values;
    double error = 0;
    double size = 0;
    for (size_t i = 0; i < wanted.size(); ++i) {
      error += std::pow(double{found[tensor].values[i]} - wanted[i], 2);
      size += std::pow(wanted[i], 2);
    }
    if (std::sqrt(error) <= kMaxRelativeDifference * std::sqrt(size)) continue;
    return formatted("{} differs by {:.1f}%", expected[tensor].name, 100 * std::sqrt(error / size));
  }
  return "";
}

}  // namespace

void require_agreement(const Device& device, const Config& config, const EnvSpec& spec,
                       ThreadPool& pool) {
  // Rounding may also break a tie between two actions either way, but hardly for two seeds running.
  std::string difference;
  for (const uint64_t seed : {1, 2}) {
    const Config trial = single_update_config(config, seed);
    difference = first_difference(effects_of_one_update(device, trial, spec, pool),
                                  effects_of_one_update(cpu_device(pool), trial, spec, pool));
    if (difference.empty()) return;
  }
  throw Error(formatted("the GPU and the CPU disagree on a trial update: {}; train with device cpu",
                        difference));
}

}  // namespace qrush
