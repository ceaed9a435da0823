// Scaling from the data, and exploration where rewards tell little.

#include "agent/scaling.h"

#include <gmock/gmock.h>

#include <array>
#include <ranges>

#include "agent/explorer.h"
#include "nn/networks.h"
#include "policy/q_function.h"
#include "support/agents.h"

namespace qrush {
namespace {

using State = std::array<float, 3>;

EnvSpec three_numbers() { return {.channels = 3, .action_names = {"a", "b"}}; }

Config scaling_config() {
  Config config;
  config.hidden = {12};
  config.scale_observations = true;
  config.typical_reward = 1;
  config.learning_starts = 20;
  config.batch_size = 8;
  config.replay_capacity = 200;
  config.target_update_every = 30;
  config.epsilon_decay_steps = 300;
  config.learning_rate = 1e-2;
  return config;
}

std::span<const uint8_t> bytes_of(const State& state) {
  return {reinterpret_cast<const uint8_t*>(state.data()), sizeof(state)};
}

std::vector<float> q_of_model(const Config& config, const Weights& model, const State& state) {
  ThreadPool pool(1);
  QFunction function(config, three_numbers(), model, pool);
  const std::span<const float> q = function(std::array{bytes_of(state).data()});
  return {q.begin(), q.end()};
}

/// A Scaling with what it works on, and a network that is taken to have learned.
class ScalingTest : public ::testing::Test {
 protected:
  ScalingTest() {
    network->set_weights(initial_weights(architecture, config, Random(1)));
    replay.begin_episode(0, bytes_of({}));
  }

  void add(const State& state, float reward) {
    replay.add(0, 0, reward, false, bytes_of(state));
    scaling.refit(true);
  }
  void add_small_values() {
    for (int i = 0; i < 100; ++i) add({static_cast<float>(i % 5), static_cast<float>(i % 2), 0}, 1);
  }
  std::vector<float> q(const State& state) { return q_of_model(config, scaling.model(), state); }
  auto near(const std::vector<float>& values) {
    return ::testing::Pointwise(::testing::FloatNear(1e-4), values);
  }

  const Config config = scaling_config();
  ThreadPool pool{1};
  Architecture architecture = build_network(config, three_numbers(), 1);
  Replay replay{{.capacity = 1000, .action_count = 2, .frame_bytes = sizeof(State)}, pool};
  std::unique_ptr<Network> network = make_cpu_network(architecture, pool);
  Scaling scaling{config, three_numbers(), architecture, replay, *network, nullptr};
};

TEST_F(ScalingTest, NewStatisticsLeaveTheFunctionAsItWas) {
  add_small_values();
  const std::vector<float> before = q({3, 1, 0});
  const Weights inner = network->weights();
  for (int i = 0; i < 200; ++i) add({static_cast<float>(i % 7), 0, 0}, 3);
  add({0, 0, 0}, 5000);
  EXPECT_NE(network->weights(), inner);
  EXPECT_THAT(q({3, 1, 0}), near(before));
  EXPECT_NEAR(scaling.unscaled(1), 5000 / std::sqrt(301.0), 1);
}

TEST_F(ScalingTest, AnInputCountsOnlyOnceItHasVariedAndThenInItsOwnUnit) {
  add_small_values();
  const std::vector<float> before = q({3, 1, 0});
  EXPECT_EQ(q({3, 1, 1e9}), before);
  add({3, 1, 1e9}, 1);
  EXPECT_THAT(q({3, 1, 0}), near(before));
  EXPECT_THAT(std::abs(q({3, 1, 1e9})[0] - before[0]),
              ::testing::AllOf(::testing::Gt(1e-4), ::testing::Lt(2)));
}

TEST_F(ScalingTest, AnInputThatGrowsAMillionfoldDoesNotSwampTheNetwork) {
  add_small_values();
  add({4e6, 0, 0}, 1);
  EXPECT_LT(std::abs(q({4e6, 0, 0})[0]), 10);
}

TEST_F(ScalingTest, AModelKeepsItsFunctionWhateverComesFirst) {
  Weights model = initial_weights(architecture, config, Random(2));
  model.push_back({kOriginTensor, {3}, {0, 0, 5}});
  const State state{3, 1, 2};
  scaling.start_from(model);
  for (int i = 0; i < 100; ++i) {
    replay.add(0, 0, 1e-3F, false, bytes_of({1e-3F * static_cast<float>(i * i), 7, 0}));
    scaling.refit(false);
  }
  EXPECT_THAT(q(state), near(q_of_model(config, model, state)));
}

struct Units {
  float observation = 1;
  float shift = 0;
  float reward = 1;
};

std::unique_ptr<EnvGroup> envs_in(Units units, ThreadPool& pool) {
  struct Walk final : Env {
    explicit Walk(Units own) : units(own) {}
    EnvSpec spec() const override { return three_numbers(); }
    void reset(Frame frame) override { show(frame); }
    StepResult step(int action, Frame frame) override {
      place = (place + 1 + action) % 8;
      ++steps;
      show(frame);
      // Rewards begin late, as does the third number.
      return {steps > 50 && place == 3 ? units.reward : 0, steps % 10 == 0};
    }
    void show(Frame frame) const {
      const std::array numbers{place, place % 2, steps > 90 ? steps : 0};
      for (size_t i = 0; i < numbers.size(); ++i) {
        frame.values[i] = (static_cast<float>(numbers[i]) + units.shift) * units.observation;
      }
    }
    bool persistent() const override { return true; }
    void persist(Archive& archive) override { archive(place, steps); }

    Units units;
    int place = 0;
    int steps = 0;
  };
  return make_env_group([=](uint64_t) { return std::make_unique<Walk>(units); }, 1, 0, pool);
}

std::vector<Config> scaling_agents() {
  std::vector<Config> configs(5, scaling_config());
  configs[0].dueling = configs[0].noisy = true;
  configs[0].dueling_streams = DuelingStreams::kSeparate;
  configs[0].novelty_bonus = 0.1;
  configs[0].random_hold_max = 4;
  configs[1].algorithm = Algorithm::kFittedQ;
  configs[1].network_form = NetworkForm::kStateAction;
  configs[1].train_every = 40;
  configs[2].algorithm = Algorithm::kPqn;
  configs[3].algorithm = Algorithm::kA3c;
  configs[3].n_step = 5;
  configs[4].objective = "quantile";
  configs[4].atoms = 3;
  return configs;
}

// Powers of two round nothing, so the runs are the very same.
TEST(Scaling, OtherUnitsGiveTheSameRunAndQInThoseUnits) {
  constexpr Units kOther{.observation = 1.0F / (1 << 17), .reward = 1 << 17};
  for (const Config& config : scaling_agents()) {
    ThreadPool pool(1);
    const auto q_after_training = [&](Units units) {
      const auto envs = envs_in(units, pool);
      const auto agent = make_agent(config, *envs, pool);
      testing::run(*agent, 400);
      return q_of_model(config, agent->weights(),
                        {2 * units.observation, 0, 300 * units.observation});
    };
    std::vector<float> expected = q_after_training({});
    for (float& q : expected) q *= config.algorithm == Algorithm::kA3c ? 1 : kOther.reward;
    EXPECT_EQ(q_after_training(kOther), expected);
  }
}

TEST(Scaling, AFarCentreStaysOutsideTheWeights) {
  const Config config = scaling_config();
  ThreadPool pool(1);
  const auto model_for = [&](float shift) {
    const auto envs = envs_in({.shift = shift}, pool);
    const auto agent = make_agent(config, *envs, pool);
    testing::run(*agent, config.learning_starts);
    Weights model = agent->weights();
    drop_needless_origin(model);
    return model;
  };
  const Weights plain = model_for(0);
  const Weights shifted = model_for(1e4);
  EXPECT_EQ(plain.back().name, "head.bias");
  EXPECT_EQ(shifted.back().name, kOriginTensor);
  EXPECT_THAT(
      q_of_model(config, shifted, {1e4 + 2, 1e4, 1e4}),
      ::testing::Pointwise(::testing::FloatNear(2e-4), q_of_model(config, plain, {2, 0, 0})));
}

TEST(Scaling, ResumesExactlyFromAnyStep) {
  for (const Config& config : scaling_agents()) {
    ThreadPool pool(1);
    const auto whole_envs = envs_in({}, pool);
    const auto whole = make_agent(config, *whole_envs, pool);
    testing::run(*whole, 200);
    MemorySections saved;
    for (int64_t steps = 0; steps < 200; steps += 25) {
      const auto envs = envs_in({}, pool);
      const auto part = make_agent(config, *envs, pool);
      if (steps > 0) part->persist(saved.rewind());
      testing::run(*part, steps + 25);
      part->persist(saved = {});
      if (steps + 25 == 200) {
        EXPECT_TRUE(part->weights() == whole->weights());
      }
    }
  }
}

class ExplorerTest : public ::testing::Test {
 protected:
  static Config exploring() {
    Config config;
    config.random_hold_max = 100;
    config.novelty_bonus = 1;
    return config;
  }

  void add(float state, float reward) { replay.add(0, 0, reward, false, bytes_of({state})); }
  void add_telling_rewards() {
    for (int i = 0; i < 300; ++i) add(0, static_cast<float>(i % 2));
  }
  double share_of_random_steps() {
    const auto explores = [&](int) { return explorer.random_action(0, 0.1, {}).has_value(); };
    return static_cast<double>(std::ranges::count_if(std::views::iota(0, 100'000), explores)) / 1e5;
  }
  float reward_with_bonus(int64_t transition, int64_t step = 0) {
    Batch batch;
    replay.gather({&transition, 1}, batch);
    explorer.add_novelty(batch, step);
    return batch.samples[0].reward;
  }

  const Config config = exploring();
  ThreadPool pool{1};
  Replay replay{{.capacity = 1000, .action_count = 2, .frame_bytes = sizeof(State)}, pool};
  Random random{1};
  Explorer explorer{config, three_numbers(), 1, replay, random};
};

TEST_F(ExplorerTest, HoldsRandomActionsUntilRewardsTell) {
  constexpr double kMeanHoldSteps = 5.187;  // The sum of 1 / k up to 100.
  replay.begin_episode(0, bytes_of({}));
  for (int i = 0; i < 300; ++i) add(0, -1);
  EXPECT_NEAR(share_of_random_steps(), 0.3 * kMeanHoldSteps / (0.7 + 0.3 * kMeanHoldSteps), 0.04);
  add_telling_rewards();
  EXPECT_NEAR(share_of_random_steps(), 0.1, 0.01);
}

TEST_F(ExplorerTest, PaysForRareObservationsOnlyWhileThatCanHelp) {
  replay.begin_episode(0, bytes_of({}));
  add(1, 0);
  EXPECT_EQ(reward_with_bonus(0), 0) << "nothing has come twice";
  for (int i = 0; i < 16; ++i) add(2, 0);
  EXPECT_EQ(reward_with_bonus(0), 1);
  EXPECT_EQ(reward_with_bonus(1), 0.25);
  EXPECT_EQ(reward_with_bonus(0, config.epsilon_decay_steps), 1) << "no reward has come";
  add(2, 1);
  EXPECT_EQ(reward_with_bonus(0, config.epsilon_decay_steps), 0);
  add_telling_rewards();
  EXPECT_EQ(reward_with_bonus(0), 0);
}

}  // namespace
}  // namespace qrush
