#include "agent/dqn.h"

#include <gmock/gmock.h>

#include "agent/schedules.h"
#include "policy/q_function.h"
#include "support/agents.h"
#include "support/scripted_env.h"

namespace qrush {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::native_envs;
using testing::run;
using testing::scripted_envs;
using ::testing::ThrowsMessage;

EnvSpec counter_spec() { return {.channels = 1, .action_names = {"a", "b"}}; }

/// Shows the test what the agent has stored.
class OpenDqn final : public Dqn {
 public:
  using Dqn::Dqn;

  const Batch& transitions(const std::vector<int64_t>& numbers) {
    replay_.gather(numbers, batch_);
    return batch_;
  }

 private:
  Batch batch_;
};

std::vector<double> scores(const std::vector<GameRecord>& games) {
  std::vector<double> values(games.size());
  std::ranges::transform(games, values.begin(), &GameRecord::score);
  return values;
}

std::vector<float> q_values(const Config& config, const EnvSpec& spec, const Agent& agent,
                            const std::vector<float>& state) {
  ThreadPool pool(1);
  QFunction function(config, spec, agent.weights(), pool);
  const auto* frame = reinterpret_cast<const uint8_t*>(state.data());
  const std::span<const float> q = function({&frame, 1});
  return {q.begin(), q.end()};
}

/// Explores for ever and anneals its learning rate, so that Q settles on the Bellman fixed point.
Config settling_config() {
  Config config;
  config.steps = 10'000;
  config.gamma = 0.5;
  config.hidden = {64, 64};
  config.loss = Loss::kSquared;
  config.gradient_clip = GradientClip::kNone;
  config.epsilon_end = 1;
  config.learning_starts = 100;
  config.train_every = 1;
  config.target_update_every = 100;
  config.learning_rate = 3e-3;
  config.learning_rate_end = 0;
  config.learning_rate_decay_steps = config.steps;
  return config;
}

TEST(Dqn, BootstrapsAtATimeLimitButNotAtATerminal) {
  for (const bool terminal : {false, true}) {
    ThreadPool pool(1);
    const auto script = [&](int step, int, Frame) {
      return StepResult{1, step == 5 && terminal, step == 5 && !terminal};
    };
    const auto envs = scripted_envs(counter_spec(), script, 1, pool);
    const Config config = settling_config();
    OpenDqn agent(config, *envs, pool);
    run(agent, config.steps);

    const Batch& batch = agent.transitions({4, 5});
    const auto value = [](const uint8_t* frame) { return *reinterpret_cast<const float*>(frame); };
    EXPECT_EQ(value(batch.next_observations[0]), 5);
    EXPECT_EQ(value(batch.observations[1]), 0);
    const float last = std::ranges::max(q_values(config, counter_spec(), agent, {5}));
    ASSERT_GT(std::abs(last), 0.1);
    EXPECT_NEAR(q_values(config, counter_spec(), agent, {4})[0], terminal ? 1 : 1 + 0.5 * last,
                0.01);
  }
}

TEST(Dqn, LogsTheTrueScoreOfAGameWhileLearningSeesClippedLives) {
  ThreadPool pool(1);
  int calls = 0;
  const auto script = [&](int, int, Frame) {
    const std::array<StepResult, 5> results{
        {{1}, {4, true, false, true}, {7, true}, {10, false, true}, {10, false, true}}};
    return results[calls++];
  };
  const auto envs = scripted_envs(counter_spec(), script, 1, pool);
  Config config;
  config.clip_rewards = true;
  config.train_every = 5;
  OpenDqn agent(config, *envs, pool);
  const std::vector<GameRecord> games = run(agent, 5);
  EXPECT_THAT(scores(games), ElementsAre(12, 10, 10));
  EXPECT_EQ(games[0].length, 3);
  using ::testing::FieldsAre;
  EXPECT_THAT(agent.transitions({0, 1, 2}).samples,
              ElementsAre(FieldsAre(1, 0.99F, 0), FieldsAre(1, 0, 1), FieldsAre(1, 0, 2)));
}

TEST(Dqn, ShapesRewardsForLearningOnly) {
  ThreadPool pool(1);
  const auto envs = scripted_envs(
      counter_spec(), [](int step, int, Frame) { return StepResult{1, step == 4}; }, 1, pool);
  Config config;
  config.reward_scale = 0.1;
  config.terminal_reward = -1;
  OpenDqn agent(config, *envs, pool);
  EXPECT_THAT(scores(run(agent, 4)), ElementsAre(4));
  EXPECT_EQ(agent.transitions({2}).samples[0].reward, 0.1F);
  EXPECT_EQ(agent.transitions({3}).samples[0].reward, -1);
}

TEST(Dqn, CountsPeriodsInStepsWithAnyNumberOfEnvironmentsAndAfterAResume) {
  for (const int count : {1, 2, 3, 5, 10, 30}) {
    ThreadPool pool(1);
    const auto script = [](int step, int, Frame) { return StepResult{0, step == 9}; };
    Config config;
    config.target_update_every = 501;
    config.train_every = 10;
    config.learning_starts = 1000;
    const auto first_envs = scripted_envs(counter_spec(), script, count, pool);
    Dqn first(config, *first_envs, pool);
    run(first, 2507);
    EXPECT_EQ(first.steps(), 2507);
    MemorySections saved;
    first.persist(saved);

    const auto envs = scripted_envs(counter_spec(), script, count, pool);
    Dqn agent(config, *envs, pool);
    agent.persist(saved.rewind());
    run(agent, 5010);
    EXPECT_EQ(agent.target_copies(), 10) << count;
    EXPECT_EQ(agent.updates(), 401) << count;
  }
}

TEST(Dqn, CopiesTheTargetAtEachEpisodesEnd) {
  ThreadPool pool(1);
  const auto envs = scripted_envs(
      counter_spec(), [](int step, int, Frame) { return StepResult{0, step == 7}; }, 1, pool);
  Config config;
  config.train_every = 1;
  config.target_update_every = 0;
  config.target_update_on_episode_end = true;
  Dqn agent(config, *envs, pool);
  run(agent, 100);
  EXPECT_EQ(agent.target_copies(), 14);
}

TEST(Dqn, NeverChoosesOrBootstrapsFromAMaskedAction) {
  // Action 1 pays 10 but is allowed only at step 1, and the network cannot tell steps 1 and 2
  // apart.
  EnvSpec spec = counter_spec();
  spec.masks_actions = true;
  const auto script = [](int step, int action, Frame frame) {
    EXPECT_TRUE(action == 0 || step == 2);
    frame.allowed[0] = 1;
    frame.allowed[1] = step == 1 ? 1 : 0;
    frame.values[0] = 1;
    return StepResult{action == 1 ? 10.0 : 0.0, action == 1, step == 2};
  };
  ThreadPool pool(1);
  const auto envs = scripted_envs(spec, script, 1, pool);
  Config config = settling_config();
  config.epsilon_end = 0.5;
  Dqn agent(config, *envs, pool);
  run(agent, config.steps);
  EXPECT_THAT(q_values(config, spec, agent, {1}),
              ::testing::Pointwise(::testing::FloatNear(0.05), {0.0F, 10.0F}));
}

TEST(Dqn, StopsAtANumberThatIsNotFinite) {
  const auto run_with = [](double reward, float value, double learning_rate) {
    ThreadPool pool(1);
    const auto script = [&](int step, int, Frame frame) {
      if (step == 37) frame.values[0] = value;
      return StepResult{step == 37 ? reward : 1};
    };
    const auto envs = scripted_envs(counter_spec(), script, 1, pool);
    Config config = settling_config();
    config.learning_rate = learning_rate;
    Dqn agent(config, *envs, pool);
    run(agent, 1000);
  };
  EXPECT_THAT([&] { run_with(NAN, 0, 0); }, ThrowsMessage<Error>(HasSubstr("reward at step 37")));
  EXPECT_THAT([&] { run_with(0, INFINITY, 0); },
              ThrowsMessage<Error>(HasSubstr("observation at step 37")));
  EXPECT_THAT([&] { run_with(0, 0, 1e30); }, ThrowsMessage<Error>(HasSubstr("loss at step 102")));
}

TEST(Schedules, FollowTheirSettings) {
  Config config;
  config.epsilon_decay_starts = 1000;
  config.epsilon_end = 0.1;
  EXPECT_EQ(epsilon_at(config, 1000), 1);
  EXPECT_DOUBLE_EQ(epsilon_at(config, 6000), 0.55);
  EXPECT_EQ(epsilon_at(config, 11'000), 0.1);
  config.epsilon_schedule = EpsilonSchedule::kExponential;
  EXPECT_DOUBLE_EQ(epsilon_at(config, 1002), 0.998001);
  EXPECT_EQ(epsilon_at(config, 4000), 0.1);
  config.learning_rate_end = 0;
  EXPECT_DOUBLE_EQ(learning_rate_at(config, 25'000), 7.5e-5);
  config.learning_rate_decay_starts = 50'000;
  EXPECT_DOUBLE_EQ(learning_rate_at(config, 25'000), 1e-4);
  EXPECT_DOUBLE_EQ(learning_rate_at(config, 75'000), 7.5e-5);
}

TEST(Rover, EveryNetworkFormAndScheduleLearnsTheExactTable) {
  const std::vector<std::array<double, 2>> exact{{100, 100}, {50, 12.5}, {25, 6.25},
                                                 {12.5, 10}, {6.25, 20}, {40, 40}};
  for (const NetworkForm form : {NetworkForm::kState, NetworkForm::kStateAction}) {
    for (const Algorithm algorithm : {Algorithm::kDqn, Algorithm::kFittedQ}) {
      for (const double tau : {1.0, 0.5}) {
        Config config = settling_config();
        config.env = "rover";
        config.network_form = form;
        config.algorithm = algorithm;
        config.target_tau = tau;
        config.replay_capacity = 10'000;
        if (algorithm == Algorithm::kFittedQ) config.train_every = 250;
        ThreadPool pool(1);
        const auto envs = native_envs(config, pool);
        const auto agent = make_agent(config, *envs, pool);
        run(*agent, config.steps);
        for (size_t cell = 0; cell < exact.size(); ++cell) {
          std::vector<float> state(exact.size());
          state[cell] = 1;
          const std::vector<float> q = q_values(config, envs->spec(), *agent, state);
          for (const int action : {0, 1}) EXPECT_NEAR(q[action] / exact[cell][action], 1, 0.01);
        }
      }
    }
  }
}

TEST(Dqn, EachSwitchLearnsTheRoversClosestChoice) {
  const std::vector<void (*)(Config&)> switches{
      [](Config& config) { config.double_q = true; },
      [](Config& config) { config.dueling = true; },
      [](Config& config) { config.prioritized = true; },
      [](Config& config) { config.noisy = true; },
      [](Config& config) { config.optimizer = Optimizer::kRmsProp; },
      [](Config& config) { config.optimizer = Optimizer::kRAdam; },
      [](Config& config) { config.layer_norm = true; },
      [](Config& config) { config.munchausen = true, config.munchausen_weight = 0; },
      [](Config& config) {
        config.algorithm = Algorithm::kPqn, config.q_lambda = 0, config.fit_epochs = 32;
      },
      [](Config& config) { config.objective = "quantile", config.atoms = 8; },
      [](Config& config) { config.atoms = 41; }};
  for (size_t i = 0; i < switches.size(); ++i) {
    Config config = settling_config();
    config.env = "rover";
    config.steps = config.learning_rate_decay_steps = 4000;
    config.value_min = 0;
    config.value_max = 100;
    switches[i](config);
    ThreadPool pool(1);
    const auto envs = native_envs(config, pool);
    const auto agent = make_agent(config, *envs, pool);
    run(*agent, config.steps);
    EXPECT_THAT(q_values(config, envs->spec(), *agent, {0, 0, 0, 1, 0, 0}),
                ::testing::Pointwise(::testing::FloatNear(0.5), {12.5F, 10.0F}))
        << "switch " << i;
  }
}

Config short_breakout() {
  Config config;
  config.env = "breakout";
  config.hidden = {512};
  config.num_envs = 3;
  config.learning_starts = 100;
  config.epsilon_decay_steps = 200;
  config.target_update_every = 50;
  config.replay_capacity = 150;
  config.sticky_actions = 0.25;
  return config;
}

TEST(Dqn, GivesTheSameBitsWithAnyNumberOfThreadsAndAnyPauses) {
  const auto weights_after = [](const Config& config, int threads, int64_t pause_every) {
    ThreadPool pool(threads);
    const auto envs = native_envs(config, pool);
    Dqn agent(config, *envs, pool);
    while (agent.steps() < 300) run(agent, std::min<int64_t>(agent.steps() + pause_every, 300));
    return agent.weights();
  };
  Config cartpole = short_breakout();
  cartpole.env = "cartpole";
  cartpole.hidden = {256, 256};
  Config rainbow = cartpole;
  rainbow.noisy = rainbow.prioritized = rainbow.double_q = rainbow.dueling = true;
  rainbow.atoms = 11;
  for (const Config& config : {short_breakout(), cartpole, rainbow}) {
    const Weights expected = weights_after(config, 1, 300);
    EXPECT_TRUE(weights_after(config, 2, 7) == expected);
    EXPECT_TRUE(weights_after(config, 5, 1) == expected);
  }
}

}  // namespace
}  // namespace qrush
