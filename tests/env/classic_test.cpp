// The rover's rules, and what Gymnasium cannot vouch for in the other state-vector environments.

#include "env/classic.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/memory_archive.h"
#include "base/random.h"
#include "env/env_group.h"
#include "env/lander_world.h"
#include "env/registry.h"
#include "env/rover.h"

namespace qrush {
namespace {

using QTable = std::vector<std::array<double, 2>>;

int hot_cell(const Frame& frame) {
  EXPECT_EQ(std::ranges::count(frame.values, 0.0F) + 1, std::ssize(frame.values));
  return static_cast<int>(std::ranges::find(frame.values, 1.0F) - frame.values.begin());
}

TEST(Rover, ValueIterationGivesTheKnownTable) {
  Config config;
  config.gamma = 0.5;
  EXPECT_EQ(exact_rover_q(config),
            (QTable{{100, 100}, {50, 12.5}, {25, 6.25}, {12.5, 10}, {6.25, 20}, {40, 40}}));
}

TEST(Rover, TabularQLearningFindsTheExactTableOnSlipperyGround) {
  Config config;
  config.gamma = 0.7;
  config.rover_cells = 7;
  config.rover_slip = 0.2;
  config.rover_step_reward = -1;
  const auto env = make_rover(config, 1);
  FrameBuffer buffer(env->spec());
  const Frame frame = buffer.frame();
  QTable q(config.rover_cells);
  QTable visits(config.rover_cells);
  Random random;
  env->reset(frame);
  for (int step = 0; step < 1'000'000; ++step) {
    const int cell = hot_cell(frame);
    const int action = random.below(2);
    const StepResult result = env->step(action, frame);
    const double future = result.terminated ? 0 : std::ranges::max(q[hot_cell(frame)]);
    const double rate = 2 / (++visits[cell][action] + 1);
    q[cell][action] += rate * (result.reward + config.gamma * future - q[cell][action]);
    if (result.episode_over()) env->reset(frame);
  }
  const QTable exact = exact_rover_q(config);
  for (size_t cell = 0; cell < q.size(); ++cell) {
    EXPECT_THAT(q[cell], testing::Pointwise(testing::DoubleNear(0.3), exact[cell])) << cell;
  }
}

TEST(Rover, StartsAnywhereAndIsCutOffIfItDithers) {
  const auto env = make_rover(Config(), 1);
  FrameBuffer buffer(env->spec());
  const Frame frame = buffer.frame();
  std::array<int, 6> starts{};
  for (int episode = 0; episode < 6000; ++episode) {
    env->reset(frame);
    ++starts.at(hot_cell(frame));
  }
  for (int count : starts) EXPECT_NEAR(count, 1000, 100);

  while (hot_cell(frame) != 2) env->reset(frame);
  for (int step = 1; step <= 120; ++step) {
    const StepResult result = env->step(step % 2, frame);
    EXPECT_FALSE(result.terminated);
    EXPECT_EQ(result.truncated, step == 120);
  }
}

TEST(Rover, RefusesWhatHasNoAnswer) {
  Config config;
  config.gamma = 1;
  config.rover_step_reward = 1;
  EXPECT_THROW(exact_rover_q(config), UsageError);
  config.rover_cells = 1;
  EXPECT_THROW(make_rover(config, 0), UsageError);
}

TEST(LunarLander, RefusesForcesThatWouldHangBox2D) {
  Config config;
  config.lander_gravity = std::numeric_limits<double>::quiet_NaN();
  EXPECT_THROW(make_lunar_lander(config, 0), UsageError);
}

TEST(LunarLander, AnAssertionThatFailsInsideTheSolverThrows) {
  struct Meddler : b2ContactListener {
    void PostSolve(b2Contact* contact, const b2ContactImpulse* /*impulse*/) override {
      b2Body* body = contact->GetFixtureA()->GetBody();
      body->GetWorld()->DestroyBody(body);
    }
  } meddler;
  Random random;
  LanderWorld world(-10, random);
  world.hull().GetWorld()->SetContactListener(&meddler);
  const auto fall = [&] {
    for (int step = 0; step < 500; ++step) world.step();
  };
  EXPECT_THAT(fall, testing::ThrowsMessage<Error>(testing::HasSubstr("IsLocked")));
}

class StateVectorEnv : public testing::TestWithParam<std::pair<const char*, size_t>> {
 protected:
  StateVectorEnv() {
    config_.env = GetParam().first;
    env_ = make_env(config_, 3);
    FrameBuffer buffer(env_->spec());
    env_->reset(buffer.frame());
    env_->step(1, buffer.frame());
    env_->persist(saved_);
  }

  Config config_;
  std::unique_ptr<Env> env_;
  MemoryWriter saved_;
};

TEST_P(StateVectorEnv, SavesTheBytesThatCheckpointsHold) {
  EXPECT_TRUE(env_->persistent());
  EXPECT_EQ(saved_.buffer().size(), GetParam().second);
}

TEST_P(StateVectorEnv, RefusesAnUnknownAction) {
  FrameBuffer buffer(env_->spec());
  EXPECT_THROW(env_->step(-1, buffer.frame()), UsageError);
  EXPECT_THROW(env_->step(env_->spec().action_count(), buffer.frame()), UsageError);
}

TEST_P(StateVectorEnv, DamagedStateIsRefusedOrPlayable) {
  FrameBuffer buffer(env_->spec());
  const Frame frame = buffer.frame();
  std::vector<size_t> refused;
  for (size_t offset = 0; offset < saved_.buffer().size(); ++offset) {
    auto damaged = saved_.buffer();
    damaged[offset] = std::byte{0x7F};
    MemoryReader reader(damaged);
    try {
      env_->persist(reader);
    } catch (const Error&) {
      refused.push_back(offset);
      continue;
    }
    while (!env_->step(0, frame).episode_over()) continue;
    for (float value : frame.values) EXPECT_TRUE(std::isfinite(value)) << offset;
  }
  // The top bytes of the step count and of the last member.
  EXPECT_THAT(refused, testing::IsSupersetOf({size_t{11}, saved_.buffer().size() - 1}));
}

INSTANTIATE_TEST_SUITE_P(Each, StateVectorEnv,
                         testing::Values(std::pair("cartpole", 44), std::pair("acrobot", 44),
                                         std::pair("mountaincar", 28), std::pair("lunarlander", 29),
                                         std::pair("rover", 16)),
                         [](const auto& test) { return test.param.first; });

}  // namespace
}  // namespace qrush
