#include <gmock/gmock.h>

#include "agent/schedules.h"
#include "qrush/settings.h"

namespace qrush {
namespace {

Config pong_with(std::vector<Override> overrides, const char* preset = "") {
  return make_config({.env = "pong", .preset = preset, .overrides = std::move(overrides)});
}

TEST(Budget, ARunOfAnyLengthGoesThroughAllOfItsSchedules) {
  for (const char* steps : {"1000", "100k", "2M", "50M"}) {
    SCOPED_TRACE(steps);
    const Config config = pong_with({{"steps", steps}});
    EXPECT_LE(config.learning_starts, config.steps / 5);
    EXPECT_LE(config.target_update_every, config.steps / 10);
    EXPECT_EQ(epsilon_at(config, config.steps / 4), config.epsilon_end);

    const Config falling = pong_with({{"steps", steps}}, "narrow");
    EXPECT_EQ(learning_rate_at(falling, falling.steps / 4), falling.learning_rate);
    EXPECT_GT(learning_rate_at(falling, falling.steps * 9 / 10), falling.learning_rate_end);
    EXPECT_EQ(learning_rate_at(falling, falling.steps), falling.learning_rate_end);
  }
}

TEST(Budget, ATimeLimitStandsForStepsUnlessThoseAreGiven) {
  const Config minute = pong_with({{"time_limit_seconds", "60"}});
  const Config hours = pong_with({{"time_limit_seconds", "6000"}});
  EXPECT_LT(minute.epsilon_decay_steps, 30'000);
  EXPECT_NEAR(static_cast<double>(hours.epsilon_decay_steps),
              100 * static_cast<double>(minute.epsilon_decay_steps), 100);
  EXPECT_GT(hours.steps, 6000 * 10'000) << "the time, not the steps, must end it";

  Config both = pong_with({{"time_limit_seconds", "60"}, {"steps", "1M"}});
  both.time_limit_seconds.reset();
  EXPECT_EQ(both, pong_with({{"steps", "1M"}}));
}

TEST(Budget, TheUsersValuesAndPublishedRecipesStayAsTheyAre) {
  const Config config = pong_with(
      {{"steps", "1000"}, {"epsilon_decay_steps", "5000"}, {"learning_rate", "1e-6"}}, "narrow");
  EXPECT_EQ(config.epsilon_decay_steps, 5000);
  EXPECT_LT(config.learning_rate_end, 1e-6);
  EXPECT_EQ(pong_with({{"steps", "1000"}}, "qr-dqn").epsilon_decay_steps, 250'000);
  EXPECT_EQ(pong_with({{"time_limit_seconds", "6000"}}, "atari-100k").steps, 100'000);
}

}  // namespace
}  // namespace qrush
