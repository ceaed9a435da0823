#include "env/registry.h"
#include "io/model_file.h"
#include "runs.h"
#include "settings/presets.h"

namespace qrush::testing {
namespace {

std::vector<Override> total_steps(int64_t steps) { return {{"steps", std::to_string(steps)}}; }

void expect_exact_resume(Config config, int64_t break_step) {
  SCOPED_TRACE(config.env + " " + config.preset);
  const TempDir dir;
  const int64_t steps = config.steps;
  const RunStatus whole = train(config, {dir.path() / "whole"});
  config.steps = break_step;
  train(config, {dir.path() / "parts"});
  const RunStatus parts = resume(dir.path() / "parts", {total_steps(steps)});
  EXPECT_GT(whole.updates, 0);
  EXPECT_EQ(parts.updates, whole.updates);
  EXPECT_EQ(parts.epsilon, whole.epsilon);
  expect_same_run(dir.path() / "whole", dir.path() / "parts");
}

TEST(Resume, IsExactForEveryPresetOfEveryVectorEnvironment) {
  for (const EnvName& env : list_envs()) {
    if (env.family == "atari") continue;
    for (const Preset& preset : list_presets(env.family)) {
      Config config = make_config({env.name, preset.name});
      config.steps = 1300;
      config.num_envs = 3;
      config.hidden = {8};
      config.replay_capacity = 300;
      config.learning_starts = 100;
      config.eval_every = config.eval_every > 0 ? 500 : 0;
      config.eval_episodes = 1;
      config.lander_wind = true;
      config.rover_slip = 0.1;
      expect_exact_resume(config, 701);
    }
  }
}

TEST(Resume, DoesNotTakeAUsersSettingsFileForARun) {
  const TempDir dir;
  dir.write("config.toml", "env = 'rover'");
  EXPECT_THAT(failure_of<UsageError>([&] { resume(dir.path()); }), HasSubstr("no run in"));
}

TEST(Resume, IsExactForEveryAtariPreset) {
  for (const Preset& preset : list_presets("atari")) {
    Config config = make_config({"ALE/Breakout-v5", preset.name});
    const Config tiny = tiny_config("breakout", 500);
    config.steps = tiny.steps;
    config.convolutions = tiny.convolutions;
    config.hidden = tiny.hidden;
    config.batch_size = tiny.batch_size;
    config.replay_capacity = tiny.replay_capacity;
    config.learning_starts = 200;
    config.num_envs = 2;
    expect_exact_resume(config, 251);
  }
}

class ResumeAtari : public ::testing::TestWithParam<int> {};
constexpr int kGameShards = 4;

TEST_P(ResumeAtari, IsExactInMidGameWithStickyActions) {
  const std::vector<EnvName> envs = list_envs();
  for (size_t i = GetParam(); i < envs.size(); i += kGameShards) {
    if (envs[i].family != "atari") continue;
    Config config = tiny_config(envs[i].name, 70);
    config.sticky_actions = 0.25;
    config.max_episode_frames = 240;
    expect_exact_resume(config, 33);
  }
}
INSTANTIATE_TEST_SUITE_P(EveryGame, ResumeAtari, ::testing::Range(0, kGameShards));

/// A run of 900 steps as a kill would leave it: logs ahead of a checkpoint from step 400.
class KilledRun : public ::testing::Test {
 protected:
  KilledRun() {
    train(tiny_config("cartpole", 900), {whole});
    train(tiny_config("cartpole", 400), {run});
    for (const auto name : {kConfigFile, kEpisodesFile, kEventsFile}) {
      copy_file(whole / name, run / name, fs::copy_options::overwrite_existing);
    }
    File(run / kEpisodesFile, File::Mode::kAppend).write("99,half a li");
  }

  const TempDir dir;
  const fs::path whole = dir.path() / "whole";
  const fs::path run = dir.path() / "실행 1";
};

TEST_F(KilledRun, NeitherRepeatsNorMissesAnEpisode) {
  resume(run);
  expect_same_run(whole, run);
}

TEST_F(KilledRun, StartsOverIfItHadNoCheckpointYet) {
  for (const auto name : {kCheckpointFile, kLastModelFile, kBestModelFile}) remove(run / name);
  resume(run);
  expect_same_run(whole, run);
}

TEST_F(KilledRun, IsNotStartedOverIfThatWouldReplaceItsModels) {
  remove(run / kCheckpointFile);
  EXPECT_THAT(failure_of<UsageError>([&] { resume(run); }), HasSubstr("checkpoint.qrush"));
}

TEST_F(KilledRun, RefusalsChangeNothing) {
  const std::string log = contents(run / kEpisodesFile);
  const std::string config = contents(run / kConfigFile);
  const auto refusal = [&](const ResumeOptions& options) {
    return failure_of([&] { resume(run, options); });
  };
  EXPECT_THAT(refusal({total_steps(399)}), HasSubstr("already taken 400"));
  EXPECT_THAT(refusal({{{"gamma", "0.5"}}}), HasSubstr("gamma cannot change from 0.99 to 0.5"));
  EXPECT_THAT(refusal({.env = games_scoring(2, [](int64_t) { return 0; })}),
              HasSubstr("but the environment has 1 frame(s) of 1 numbers"));

  std::string checkpoint = contents(run / kCheckpointFile);
  checkpoint[checkpoint.size() / 2] ^= 1;
  replace_file(run / kCheckpointFile, checkpoint);
  EXPECT_THAT(refusal({}), HasSubstr("checkpoint.qrush: it is damaged"));
  EXPECT_EQ(contents(run / kEpisodesFile), log);
  EXPECT_EQ(contents(run / kConfigFile), config);
}

TEST_F(KilledRun, HasOneWriterAtATime) {
  std::string refusal;
  resume(run, {.callbacks = {.on_progress = [&](const RunStatus&) {
                 refusal = failure_of<UsageError>([&] { resume(run); });
                 return true;
               }}});
  EXPECT_THAT(refusal, HasSubstr("another process"));
  expect_same_run(whole, run);
}

// The files in tests/fixtures/vN were written by the release that introduced version N.
TEST(Fixtures, EveryLaterBuildOpensThem) {
  for (const char* name : {"v1/cartpole", "v1/breakout", "v1/lunarlander"}) {
    SCOPED_TRACE(name);
    const fs::path fixture = fs::path(QRUSH_FIXTURES) / name;
    Policy policy(fixture / kLastModelFile);
    EXPECT_GT(evaluate(policy, {.episodes = 1}).lengths[0], 0);

    const TempDir dir;
    copy_file(fixture / kCheckpointFile, dir.path() / kCheckpointFile);
    const RunStatus restored = resume(dir.path());
    EXPECT_EQ(restored.steps, policy.trained_steps());
    EXPECT_EQ(read_model_file(dir.path() / kLastModelFile).weights,
              read_model_file(fixture / kLastModelFile).weights);
    EXPECT_GT(resume(dir.path(), {total_steps(restored.steps + 40)}).updates, restored.updates);
  }
}

}  // namespace
}  // namespace qrush::testing
