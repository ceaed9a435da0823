#include "qrush/dataset.h"

#include <gmock/gmock.h>

#include "dataset/reading.h"
#include "runs.h"

namespace qrush::testing {
namespace {

// One step from each state ends the game, and pays for the action that the state names.
Transitions matching_game(int steps) {
  Transitions log;
  for (int step = 0; step < steps; ++step) {
    const int state = step % 2;
    const int action = step / 2 % 2;
    log.observations.push_back(static_cast<float>(state));
    log.actions.push_back(action);
    log.rewards.push_back(action == state ? 1 : 0);
    log.next_observations.push_back(0);
    log.terminated.push_back(true);
    log.truncated.push_back(false);
  }
  return log;
}

TEST(Dataset, TeachesWithoutAStepOfTheCallersEnvironment) {
  const TempDir dir;
  write_dataset(matching_game(100), dir.path() / "log.npz");
  const EnvFactory untouchable = ScriptedEnv::factory(
      [](const ScriptedEnv::Position&, int, Frame) -> StepResult { throw Error("stepped"); });
  const Config config = make_config({.env = "matching",
                                     .overrides = {{"dataset", (dir.path() / "log.npz").string()},
                                                   {"steps", "500"},
                                                   {"hidden", "16"},
                                                   {"threads", "1"}},
                                     .allow_custom_env = true,
                                     .profile = {ScriptedEnv::plain_spec()}});
  const RunStatus status = train(config, {.directory = dir.path() / "run", .env = untouchable});
  EXPECT_EQ(status.updates, 500);
  Policy policy(status.directory);
  EXPECT_EQ(policy.act(std::vector{0.0F}), 0);
  EXPECT_EQ(policy.act(std::vector{1.0F}), 1);
}

TEST(Dataset, APolicysPlayIsReadBackAsItWas) {
  const TempDir dir;
  const EnvFactory env = games_scoring(3, [](int64_t game) { return static_cast<double>(game); });
  Policy policy(train(tiny_config("scripted", 30), {dir.path() / "run", env}).directory);
  const Evaluation games = record(policy, dir.path() / "log.npz", {.steps = 10, .env = env});
  EXPECT_THAT(games.scores, ElementsAre(0, 1, 2));

  const PlayLog play = read_dataset((dir.path() / "log.npz").string(), {}, policy.spec());
  ASSERT_EQ(play.size(), 10);
  for (int step = 0; step < 10; ++step) {
    EXPECT_EQ(play.begins_episode(step), step % 3 == 0);
    EXPECT_EQ(play[step].terminated, step % 3 == 2);
    EXPECT_EQ(play[step].truncated, step == 9);
    EXPECT_EQ(play[step].reward, step % 3 == 2 ? step / 3 : 0);
  }
}

TEST(Dataset, NoDamagedFileIsReadAsAnother) {
  const TempDir dir;
  write_dataset(matching_game(4), dir.path() / "log.npz");
  const std::string whole = contents(dir.path() / "log.npz");
  size_t refused = 0;
  for (size_t place = 0; place < whole.size(); ++place) {
    std::string damaged = whole;
    damaged[place] ^= 0x55;
    try {
      const PlayLog play =
          read_dataset(dir.write("damaged.npz", damaged).string(), {}, ScriptedEnv::plain_spec());
      ASSERT_EQ(play.size(), 4);
      for (int step = 0; step < 4; ++step) EXPECT_EQ(play[step].reward, step % 3 == 0 ? 1 : 0);
    } catch (const UsageError&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, whole.size() / 2);
}

TEST(WarmStart, AConfigFilledInByHandMustHaveTheModelsBody) {
  const TempDir dir;
  Config config = tiny_config("cartpole", 10);
  config.init = train(config, {dir.path() / "first"}).directory.string();
  config.seed = 5;
  train(config, {dir.path() / "second"});
  EXPECT_TRUE(Policy(dir.path() / "second").model().weights ==
              Policy(dir.path() / "first").model().weights);

  config.hidden = {9};
  EXPECT_THAT(failure_of<UsageError>([&] { train(config, {dir.path() / "third"}); }),
              HasSubstr("hidden = [9] does not fit init"));
  EXPECT_FALSE(exists(dir.path() / "third"));
}

}  // namespace
}  // namespace qrush::testing
