#include <gmock/gmock.h>

#include "objective/actor_critic.h"
#include "support/agents.h"
#include "support/dense_reference.h"
#include "support/networks.h"
#include "support/scripted_env.h"

namespace qrush {
namespace {

using Doubles = std::vector<double>;

/// The loss as the paper writes it. `advantage` is the constant that weighs the policy's term.
double papers_loss(const Doubles& head, ActionMask allowed, int action, double bootstrapped_return,
                   double advantage) {
  Doubles policy(head.size() - 1);
  double sum = 0;
  for (size_t i = 0; i < policy.size(); ++i) {
    sum += policy[i] = is_allowed(allowed, i) ? std::exp(head[i]) : 0;
  }
  double entropy = 0;
  for (double& p : policy) entropy -= p == 0 ? 0 : (p /= sum, p * std::log(p));
  return -advantage * std::log(policy[action]) +
         0.25 * std::pow(bootstrapped_return - head.back(), 2) - 0.3 * entropy;
}

Doubles slopes_by_differences(Doubles head, ActionMask allowed, int action, double wanted) {
  constexpr double kStep = 1e-6;
  const double advantage = wanted - head.back();
  Doubles slopes;
  for (double& output : head) {
    output += kStep;
    const double above = papers_loss(head, allowed, action, wanted, advantage);
    output -= 2 * kStep;
    slopes.push_back((above - papers_loss(head, allowed, action, wanted, advantage)) / (2 * kStep));
    output += kStep;
  }
  return slopes;
}

TEST(ActorCriticLoss, PassesFiniteDifferences) {
  Random random(1);
  for (int trial = 0; trial < 200; ++trial) {
    std::vector<float> head(2 + random.below(8));
    for (float& output : head) output = static_cast<float>(random.uniform(-4, 4));
    const int action = random.below(static_cast<int>(head.size()) - 1);
    std::vector<uint8_t> allowed(trial % 2 == 0 ? 0 : head.size() - 1);
    for (int i = 0; uint8_t& entry : allowed) entry = i++ == action ? 1 : random.below(2);
    const auto wanted = static_cast<float>(random.uniform(-3, 3));

    std::vector<float> slopes(head.size());
    const float loss = ActorCriticLoss{0.25, 0.3}(head, allowed, action, wanted, slopes);
    const Doubles exact(head.begin(), head.end());
    EXPECT_NEAR(loss, papers_loss(exact, allowed, action, wanted, wanted - head.back()), 1e-4);
    EXPECT_LT(
        testing::relative_error(slopes, slopes_by_differences(exact, allowed, action, wanted)),
        1e-4);
  }
}

Config a3c_config() {
  Config config;
  config.algorithm = Algorithm::kA3c;
  config.epsilon_start = config.epsilon_end = 0;
  config.hidden = {6};
  config.n_step = 5;
  config.gamma = 0.9;
  config.entropy_weight = 0.3;
  config.learning_rate = 0.05;
  config.adam_epsilon = 0.1;
  config.gradient_clip = GradientClip::kNone;
  return config;
}

// Episodes last three steps, so rounds of five begin and end inside them.
TEST(A3c, AppliesEachWorkersGradientAtTheCopyInTurn) {
  constexpr int kWorkers = 3;
  constexpr int kEpisodeSteps = 3;
  for (const bool terminal : {false, true}) {
    std::vector<int> actions;
    const auto script = [&](int step, int action, Frame) {
      actions.push_back(action);
      const bool last = step == kEpisodeSteps;
      return StepResult{action + 0.1 * step, last && terminal, last && !terminal};
    };
    ThreadPool pool(1);
    const Config config = a3c_config();
    const auto envs =
        testing::scripted_envs({.channels = 1, .action_names = {"a", "b"}}, script, kWorkers, pool);
    const auto agent = make_agent(config, *envs, pool);
    const Architecture architecture = testing::plain_network({false, 1, {1}}, {}, config.hidden, 3);
    testing::DenseReference copy(architecture, agent->weights());
    testing::run(*agent, 2 * kWorkers * config.n_step);

    const auto head_at = [&](int count) {
      const auto state = static_cast<float>(count);
      const auto* frame = reinterpret_cast<const uint8_t*>(&state);
      return copy.forward({&frame, 1});
    };
    std::vector<Doubles> shared = copy.parameters;
    std::vector<Doubles> means = copy.gradients;
    std::vector<Doubles> squares = copy.gradients;
    for (int update = 1; update <= 2 * kWorkers; ++update) {
      const int worker = (update - 1) % kWorkers;
      const int first = (update - 1) / kWorkers * config.n_step;
      for (Doubles& gradient : copy.gradients) std::ranges::fill(gradient, 0);
      double later = head_at((first + config.n_step) % kEpisodeSteps).back();
      for (int t = first + config.n_step - 1; t >= first; --t) {
        const int count = t % kEpisodeSteps;
        const int action = actions[t * kWorkers + worker];
        if (count + 1 == kEpisodeSteps) later = terminal ? 0 : head_at(kEpisodeSteps).back();
        later = action + 0.1 * (count + 1) + config.gamma * later;
        copy.backward(slopes_by_differences(head_at(count), {}, action, later));
      }
      for (size_t tensor = 0; tensor < shared.size(); ++tensor) {
        for (size_t i = 0; const double gradient : copy.gradients[tensor]) {
          const double mean = means[tensor][i] = std::lerp(gradient, means[tensor][i], 0.9);
          const double square = squares[tensor][i] =
              std::lerp(gradient * gradient, squares[tensor][i], 0.999);
          shared[tensor][i++] -=
              config.learning_rate * mean / (1 - std::pow(0.9, update)) /
              (std::sqrt(square / (1 - std::pow(0.999, update))) + config.adam_epsilon);
        }
      }
      if (worker + 1 == kWorkers) copy.parameters = shared;
    }
    EXPECT_EQ(agent->updates(), 2 * kWorkers);
    for (size_t i = 0; const Tensor& tensor : agent->weights()) {
      EXPECT_LT(testing::relative_error(tensor.values, shared[i++]), 1e-5) << tensor.name;
    }
  }
}

TEST(A3c, NeverTakesAMaskedAction) {
  int masked_taken = 0;
  int others_taken = 0;
  const auto script = [&](int step, int action, Frame frame) {
    ++(action == 2 ? masked_taken : others_taken);
    frame.allowed[1] = 1;
    return StepResult{-1, step == 7};
  };
  ThreadPool pool(1);
  const EnvSpec spec{.channels = 1, .action_names = {"a", "b", "c"}, .masks_actions = true};
  const auto envs = testing::scripted_envs(spec, script, 2, pool);
  testing::run(*make_agent(a3c_config(), *envs, pool), 1000);
  EXPECT_EQ(masked_taken, 0);
  EXPECT_EQ(others_taken, 1000);
}

TEST(A3c, GivesTheSameBitsOnAnyNumberOfThreads) {
  Config config = a3c_config();
  config.env = "breakout";
  config.num_envs = 3;
  config.hidden = {512};
  config.learning_rate = 1e-4;
  const auto weights_with = [&](int threads) {
    ThreadPool pool(threads);
    const auto envs = testing::native_envs(config, pool);
    const auto agent = make_agent(config, *envs, pool);
    testing::run(*agent, 60);
    return agent->weights();
  };
  EXPECT_TRUE(weights_with(1) == weights_with(5));
}

}  // namespace
}  // namespace qrush
