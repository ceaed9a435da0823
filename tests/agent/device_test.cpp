// Whole agents on a GPU, against the same on the CPU, which other tests compare with PyTorch.

#include <gmock/gmock.h>

#include "agent/device_check.h"
#include "env/noise_env.h"
#include "support/agents.h"
#include "support/dense_reference.h"
#include "support/devices.h"

namespace qrush {
namespace {

using testing::SimulatedGpu;

EnvSpec masked_vectors() {
  return {.channels = 5, .history = 2, .action_names = {"a", "b", "c"}, .masks_actions = true};
}
EnvSpec noise_images() {
  return {EnvSpec::Kind::kImage, 2, 30, 31, 3, EnvSpec::Padding::kZeros, {"a", "b"}};
}

Config small_agent() {
  Config config;
  config.steps = 400;
  config.num_envs = 2;
  config.convolutions = {{4, 8, 4}, {5, 3, 2}};
  config.hidden = {70, 9};
  config.replay_capacity = 150;
  config.learning_starts = 30;
  config.batch_size = 7;
  config.target_update_every = 50;
  config.learning_rate = 1e-3;
  config.learning_rate_end = 1e-4;
  config.learning_rate_decay_steps = config.steps;
  config.adam_epsilon =
      1e-3;  // Or the sign of a gradient that is all rounding would count in full.
  config.epsilon_start = config.epsilon_end = 0.3;
  return config;
}

void turn_on_rainbow(Config& config) {
  config.double_q = config.dueling = config.noisy = config.prioritized = true;
  config.n_step = 3;
  config.atoms = 11;
}

void turn_on_a3c(Config& config) {
  config.algorithm = Algorithm::kA3c;
  config.n_step = 6;
  config.epsilon_start = config.epsilon_end = 0;
}

void turn_on_pqn(Config& config) {
  config.algorithm = Algorithm::kPqn;
  config.optimizer = Optimizer::kRAdam;
  config.layer_norm = true;
  config.rollout_steps = 9;
  config.fit_epochs = 2;
}

void turn_on_scaling(Config& config) {
  config.scale_observations = config.noisy = true;
  config.typical_reward = 0.5;
  config.random_hold_max = 5;
}

/// An agent with its environments: those that `config` names, or else noise of the shape of `spec`.
struct Trainee {
  Trainee(const Device& device, const Config& config, const EnvSpec& spec, ThreadPool& pool) {
    const auto noise = [&](uint64_t seed) { return std::make_unique<NoiseEnv>(spec, seed); };
    envs = config.env.empty() ? make_env_group(noise, config.num_envs, 0, pool)
                              : testing::native_envs(config, pool);
    agent = make_agent(config, *envs, pool, device);
  }

  std::unique_ptr<EnvGroup> envs;
  std::unique_ptr<Agent> agent;
};

class AgentConformance : public testing::DeviceTest {
 protected:
  void expect_the_cpus_run(const Config& config, const EnvSpec& spec) {
    const Trainee cpu(cpu_device(pool), config, spec, pool);
    const Trainee gpu(device, config, spec, pool);
    const Weights initial = cpu.agent->weights();
    const std::vector<GameRecord> expected = testing::run(*cpu.agent, config.steps);
    const std::vector<GameRecord> found = testing::run(*gpu.agent, config.steps);

    ASSERT_GT(cpu.agent->updates(), 30);
    EXPECT_EQ(gpu.agent->updates(), cpu.agent->updates());
    ASSERT_EQ(found.size(), expected.size());
    ASSERT_FALSE(expected.empty());
    for (size_t game = 0; game < expected.size(); ++game) {
      EXPECT_NEAR(found[game].mean_max_q, expected[game].mean_max_q, 1e-4);
      EXPECT_NEAR(found[game].mean_loss, expected[game].mean_loss, 1e-4);
    }
    const auto change = [&](const Weights& weights, size_t tensor) {
      std::vector<float> values = weights[tensor].values;
      std::ranges::transform(values, initial[tensor].values, values.begin(), std::minus());
      return values;
    };
    for (size_t i = 0; i < initial.size(); ++i) {
      EXPECT_LT(
          testing::relative_error(change(gpu.agent->weights(), i), change(cpu.agent->weights(), i)),
          5e-3)
          << initial[i].name;
    }
  }
};
INSTANTIATE_TEST_SUITE_P(, AgentConformance, ::testing::Values("simulated_gpu", "gpu"),
                         AgentConformance::name);

TEST_P(AgentConformance, LearnsAsTheCpuDoesWithEachSwitch) {
  const std::vector<std::pair<std::string, std::function<void(Config&)>>> switches{
      {"none", [](Config&) {}},
      {"double Q", [](Config& c) { c.double_q = true; }},
      {"dueling", [](Config& c) { c.dueling = true; }},
      {"n-step", [](Config& c) { c.n_step = 3; }},
      {"adaptive n", [](Config& c) { c.n_step_max = 3, c.backups_per_reward = 1; }},
      {"atoms", [](Config& c) { c.atoms = 11; }},
      {"quantiles", [](Config& c) { c.objective = "quantile", c.atoms = 5; }},
      {"a bell",
       [](Config& c) {
         c.objective = "gaussian", c.atoms = 11, c.value_spacing = ValueSpacing::kLogarithmic;
       }},
      {"sequences", [](Config& c) { c.sequence_steps = 3; }},
      {"prioritised", [](Config& c) { c.prioritized = true; }},
      {"noisy", [](Config& c) { c.noisy = true, c.max_gradient_norm = 0.1; }},
      {"RMSProp", [](Config& c) { c.optimizer = Optimizer::kRmsProp, c.rmsprop_epsilon = 1e-2; }},
      {"Rainbow", turn_on_rainbow},
      {"bursts",
       [](Config& c) { turn_on_rainbow(c), c.train_every = 10, c.updates_per_train = 3; }},
      {"squared loss",
       [](Config& c) { c.loss = Loss::kSquared, c.gradient_clip = GradientClip::kNone; }},
      {"per-tensor clip",
       [](Config& c) { c.gradient_clip = GradientClip::kPerTensor, c.max_gradient_norm = 0.05; }},
      {"soft target", [](Config& c) { c.target_tau = 0.3, c.input_gain = 3; }},
      {"mask margin", [](Config& c) { c.mask_margin = 1, c.dueling = true; }},
      {"two streams",
       [](Config& c) { turn_on_rainbow(c), c.dueling_streams = DuelingStreams::kSeparate; }},
      {"Munchausen", [](Config& c) { c.munchausen = true; }},
      {"scaling", turn_on_scaling},
      {"PQN", turn_on_pqn},
      {"A3C", turn_on_a3c}};
  for (const auto& [name, turn_on] : switches) {
    SCOPED_TRACE(name);
    Config config = small_agent();
    turn_on(config);
    expect_the_cpus_run(config, masked_vectors());
  }
}

TEST_P(AgentConformance, FitsAStateActionNetworkAsTheCpuDoes) {
  for (const int atoms : {1, 5}) {
    Config config = small_agent();
    config.algorithm = Algorithm::kFittedQ;
    config.network_form = NetworkForm::kStateAction;
    config.atoms = atoms;
    config.steps = config.train_every = 100;
    config.fit_epochs = 20;  // More updates than the queue holds.
    config.learning_rate = 1e-4;
    config.steps += 40;
    expect_the_cpus_run(config, masked_vectors());
  }
}

// Noise makes the GPU's ring of frames grow and wrap. A game's frames are stored as differences.
TEST_P(AgentConformance, RebuildsTheReplaysFrames) {
  Config config = small_agent();
  config.steps = 1500;
  config.train_every = 30;
  config.n_step = 2;
  expect_the_cpus_run(config, noise_images());
  config.env = "breakout";
  config.fire = FireMode::kForced;
  expect_the_cpus_run(config, {});
}

TEST_P(AgentConformance, ReadsNumbersBesideAnImageAsTheCpuDoes) {
  Config config = small_agent();
  turn_on_scaling(config);
  config.convolutions = {{4, 3, 2}};
  expect_the_cpus_run(config, {.kind = EnvSpec::Kind::kImage,
                               .channels = 1,
                               .height = 5,
                               .width = 7,
                               .history = 2,
                               .action_names = {"a", "b", "c"},
                               .masks_actions = true,
                               .numbers_beside_image = 3});
}

TEST_P(AgentConformance, ResumesExactly) {
  for (const auto turn_on : {turn_on_rainbow, turn_on_a3c, turn_on_pqn, turn_on_scaling}) {
    Config config = small_agent();
    turn_on(config);
    const Trainee whole(device, config, masked_vectors(), pool);
    const Trainee first(device, config, masked_vectors(), pool);
    const Trainee second(device, config, masked_vectors(), pool);
    testing::run(*whole.agent, 200);
    testing::run(*first.agent, 101);
    MemorySections saved;
    first.agent->persist(saved);
    second.agent->persist(saved.rewind());
    testing::run(*second.agent, 200);
    EXPECT_TRUE(second.agent->weights() == whole.agent->weights());
  }
}

TEST_P(AgentConformance, PassesTheCheckAtStartUp) {
  for (const auto turn_on : {turn_on_rainbow, turn_on_a3c, turn_on_pqn}) {
    Config config = small_agent();
    turn_on(config);
    EXPECT_NO_THROW(require_agreement(device, config, noise_images(), pool));
  }
}

TEST(DeviceCheck, StopsAGpuThatDropsATerm) {
  struct FaultyGpu final : SimulatedGpu {
    void multiply(Lane lane, const cuda::Product& product) override {
      cuda::Product shorter = product;
      if (product.left.transposed) --shorter.depth;
      SimulatedGpu::multiply(lane, shorter);
    }
  };
  ThreadPool pool(1);
  const Device faulty = cuda::device_on(std::make_shared<FaultyGpu>());
  EXPECT_THAT([&] { require_agreement(faulty, small_agent(), masked_vectors(), pool); },
              ::testing::ThrowsMessage<Error>(::testing::HasSubstr("fc1.weight differs")));
}

TEST(GpuLearner, TakesOneGraphAnUpdateWithoutWaitingForIt) {
  for (const int updates_per_round : {1, 20}) {
    Config config = small_agent();
    config.batch_size = 64;
    config.epsilon_start = config.epsilon_end = 0;
    config.updates_per_train = updates_per_round;
    config.target_update_every = 0;
    ThreadPool pool(1);
    const auto gpu = std::make_shared<SimulatedGpu>();
    const Trainee learner(cuda::device_on(gpu), config, noise_images(), pool);
    testing::run(*learner.agent, 36);

    gpu->waits = {};
    gpu->graph_launches = 0;
    gpu->copied_bytes = 0;
    constexpr int kRounds = 2;
    const int64_t steps = kRounds * config.train_every;
    testing::run(*learner.agent, 36 + steps);
    EXPECT_EQ(gpu->graph_launches, kRounds * updates_per_round + steps / config.num_envs);
    EXPECT_EQ(gpu->waits[static_cast<size_t>(cuda::Lane::kMain)], 0);
    const size_t drawn_frames = 2 * kRounds * updates_per_round * config.batch_size;
    EXPECT_LT(gpu->copied_bytes, drawn_frames * noise_images().frame_bytes() / 4);
  }
}

}  // namespace
}  // namespace qrush
