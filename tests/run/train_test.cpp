#include "qrush/train.h"

#include <thread>

#include "runs.h"

namespace qrush::testing {
namespace {

TEST(Train, LogsEachWholeGameWithItsTrueScore) {
  const TempDir dir;
  Config config = tiny_config("", 7);
  config.clip_rewards = true;
  config.epsilon_end = 1;
  config = without_unused(config);
  // Two lives: rewards 1 and 4, then 7.
  const auto env = ScriptedEnv::factory([](const ScriptedEnv::Position& at, int, Frame) {
    const int64_t turn = at.total % 3;
    return StepResult{.reward = 1.0 + 3.0 * static_cast<double>(turn),
                      .terminated = turn > 0,
                      .game_continues = turn == 1};
  });
  const RunStatus status = train(config, {dir.path(), env});
  EXPECT_EQ(status.outcome, Outcome::kFinished);
  EXPECT_EQ(status.steps, 7);
  EXPECT_EQ(status.mean_score_100, 12);
  EXPECT_THAT(timeless_log(dir.path()),
              ::testing::MatchesRegex("episode,step,score,length,epsilon,mean_max_q,mean_loss\n"
                                      "1,3,12,3,1,.*\n2,6,12,3,1,.*\n"));
  EXPECT_EQ(std::ranges::count(timeless_log(dir.path()), '\n'), 3);
}

TEST(Train, StopScoreWaitsForAHundredGamesAndUsesTheLastHundred) {
  const TempDir dir;
  Config config = tiny_config("", 10'000);
  config.stop_score = 1;
  EXPECT_EQ(train(config, {dir.path() / "a", games_scoring(2, [](int64_t) { return 5; })}).episodes,
            100);
  // Games 101 to 200 score 100 to 199.
  config.stop_score = 149.5;
  const auto rising = games_scoring(2, [](int64_t game) { return static_cast<double>(game); });
  const RunStatus status = train(config, {dir.path() / "b", rising});
  EXPECT_EQ(status.outcome, Outcome::kReachedScore);
  EXPECT_EQ(status.episodes, 200);

  EXPECT_EQ(resume(dir.path() / "b", {.env = rising}).steps, 400);
  EXPECT_EQ(resume(dir.path() / "b", {{{"steps", "500"}}, rising}).steps, 500);
}

TEST(Train, KeepsTheNetworkFromTheBestHundredGames) {
  const TempDir dir;
  // The best window ends with game 256, at step 512.
  const auto env = games_scoring(2, [](int64_t game) { return game < 256 ? 1 : 0; });
  train(tiny_config("", 2000), {dir.path() / "long", env});
  train(tiny_config("", 512), {dir.path() / "short", env});
  EXPECT_EQ(Policy(dir.path() / "long").trained_steps(), 512);
  EXPECT_TRUE(contents(dir.path() / "long" / kBestModelFile) ==
              contents(dir.path() / "short" / kLastModelFile));
}

TEST(Train, EvaluationsChooseTheBestAndALaterTieWins) {
  const TempDir dir;
  Config config = tiny_config("", 45);
  config.eval_every = 10;
  config.eval_episodes = 1;
  // The first environment trains, and each later one serves one evaluation.
  const std::vector<double> scores{100, 1, 3, 3, 2};
  size_t made = 0;
  train(config, {dir.path(), [&](uint64_t seed) {
                   return games_scoring(
                       2, [score = scores.at(made++)](int64_t) { return score; })(seed);
                 }});
  EXPECT_EQ(Policy(dir.path()).trained_steps(), 30);
}

TEST(Train, OneSeedGivesOneResultHoweverTheRunIsWatched) {
  for (const auto& [env, steps] : {std::pair{"cartpole", 1500}, {"breakout", 120}}) {
    const TempDir dir;
    Config config = tiny_config(env, steps);
    config.num_envs = 3;
    config.max_episode_frames = 200;
    config = without_unused(config);
    train(config, {dir.path() / "plain"});

    config.threads = 3;
    config.checkpoint_every = steps / 3 + 1;
    train(config, {dir.path() / "saved"});
    expect_same_run(dir.path() / "plain", dir.path() / "saved");

    config.eval_every = steps / 3 + 3;
    train(config, {dir.path() / "evaluated"});
    const std::string model = contents(dir.path() / "plain" / kLastModelFile);
    EXPECT_TRUE(contents(dir.path() / "evaluated" / kLastModelFile) == model) << env;

    config.seed = 1;
    config.eval_every = 0;
    train(config, {dir.path() / "other"});
    EXPECT_FALSE(contents(dir.path() / "other" / kLastModelFile) == model) << env;
  }
}

TEST(Train, ACallbackThatStopsOrThrowsLeavesACheckpoint) {
  const TempDir dir;
  const Config config = tiny_config("cartpole", 600);
  train(config, {dir.path() / "whole"});

  const fs::path run = dir.path() / "broken";
  const Callbacks stop{.on_episode = [](const Episode& episode) { return episode.number < 3; }};
  const RunStatus stopped = train(config, {.directory = run, .callbacks = stop});
  EXPECT_EQ(stopped.outcome, Outcome::kStopped);
  EXPECT_EQ(stopped.episodes, 3);

  const Callbacks raise{.on_episode = [](const Episode&) -> bool { throw std::logic_error("x"); }};
  EXPECT_THROW(resume(run, {.callbacks = raise}), std::logic_error);
  EXPECT_THAT(contents(run / kSummaryFile), HasSubstr(R"("episodes":4,)"));

  const std::atomic<bool> interrupt = true;
  EXPECT_EQ(resume(run, {.callbacks = {.interrupt = &interrupt}}).outcome, Outcome::kInterrupted);
  resume(run);
  expect_same_run(dir.path() / "whole", run);
}

TEST(Train, StopsAtItsTimeLimit) {
  const TempDir dir;
  Config config = tiny_config("cartpole", 1'000'000'000'000);
  config.time_limit_seconds = 0.01;
  const RunStatus status = train(config, {dir.path()});
  EXPECT_EQ(status.outcome, Outcome::kTimeLimit);
  EXPECT_GE(status.seconds, 0.01);
}

/// Games without an end, whose every step takes `pause`.
EnvFactory endless(std::chrono::milliseconds pause) {
  return ScriptedEnv::factory([=](const ScriptedEnv::Position&, int, Frame) {
    std::this_thread::sleep_for(pause);
    return StepResult{};
  });
}

TEST(Train, StopsWithinAnEvaluationAndMakesItUpLater) {
  const TempDir dir;
  Config config = tiny_config("", 30);
  config.eval_every = 10;
  const auto short_games = games_scoring(2, [](int64_t) { return 1; });
  train(config, {dir.path() / "whole", short_games});

  // The first environment trains; an evaluation on the others would take a quarter of an hour.
  int made = 0;
  const auto stalling = [&](uint64_t seed) {
    return (made++ == 0 ? short_games : endless(std::chrono::milliseconds(1)))(seed);
  };
  const fs::path run = dir.path() / "parts";
  const Callbacks stop{.on_progress = [&](const RunStatus&) { return made == 1; }};
  const RunStatus stopped = train(config, {run, stalling, stop});
  EXPECT_EQ(stopped.outcome, Outcome::kStopped);
  made = 0;
  config.time_limit_seconds = 0.5;
  const RunStatus late = train(config, {dir.path() / "late", stalling});
  EXPECT_EQ(late.outcome, Outcome::kTimeLimit);
  EXPECT_EQ(late.steps, 10);
  resume(run, {.env = short_games});
  expect_same_run(dir.path() / "whole", run);
}

TEST(Train, ResumesGetPastAnEvaluationThatOutlastsTheirTimeLimit) {
  const TempDir dir;
  Config config = tiny_config("", 20);
  config.eval_every = 10;
  config.eval_episodes = 50;
  config.time_limit_seconds = 0.05;
  const auto slow = ScriptedEnv::factory([](const ScriptedEnv::Position&, int, Frame) {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
    return StepResult{.terminated = true};
  });
  int64_t steps = train(config, {dir.path(), slow}).steps;
  for (int turn = 0; turn < 50 && steps <= 10; ++turn)
    steps = resume(dir.path(), {.env = slow}).steps;
  EXPECT_GT(steps, 10);
}

TEST(Train, StopsWithinARoundOfASlowEnvironment) {
  const TempDir dir;
  Config config = tiny_config("", 1000);
  config.train_every = 64;
  config.time_limit_seconds = 0.2;
  EXPECT_LT(train(config, {dir.path(), endless(std::chrono::milliseconds(50))}).steps, 10);
}

TEST(Train, StopsAmongARoundsUpdatesAndMakesThemUpLater) {
  for (const Algorithm algorithm : {Algorithm::kDqn, Algorithm::kFittedQ, Algorithm::kPqn}) {
    Config config = tiny_config("cartpole", 40);
    config.algorithm = algorithm;
    config.hidden = {256, 256};
    config.batch_size = 32;
    config.train_every = config.rollout_steps = 40;
    config.fit_epochs = 1500;
    config.updates_per_train = 2 * config.fit_epochs;
    config = without_unused(config);
    const TempDir dir;
    EXPECT_EQ(train(config, {dir.path() / "whole"}).updates, 3000);

    const Callbacks stop{.on_progress = [](const RunStatus& now) { return now.updates == 0; }};
    const RunStatus stopped = train(config, {.directory = dir.path() / "parts", .callbacks = stop});
    EXPECT_EQ(stopped.outcome, Outcome::kStopped);
    EXPECT_THAT(stopped.updates, ::testing::AllOf(::testing::Gt(0), ::testing::Lt(3000)));
    EXPECT_EQ(resume(dir.path() / "parts").updates, 3000);
    expect_same_run(dir.path() / "whole", dir.path() / "parts");
  }
}

TEST(Train, RefusesARunThatCannotFitInMemoryByItsLargestPart) {
  struct Blank final : Env {
    EnvSpec spec() const override { return {EnvSpec::Kind::kImage, 64, 1024, 1024, 16, {}, {"a"}}; }
    void reset(Frame /*frame*/) override {}
    StepResult step(int /*action*/, Frame /*frame*/) override { return {}; }
  };
  const TempDir dir;
  const auto refusal = [&](int batch_size, int num_envs) {
    Config config = tiny_config("", 10);
    config.replay_capacity = config.batch_size = batch_size;
    config.num_envs = num_envs;
    const auto blank = [](uint64_t) { return std::make_unique<Blank>(); };
    return failure_of<UsageError>([&] { train(config, {dir.path() / "run", blank}); });
  };
  EXPECT_THAT(refusal(4096, 1), HasSubstr("for a batch (batch_size)"));
  EXPECT_THAT(refusal(1, 1024), HasSubstr("for the environments (num_envs)"));
  EXPECT_FALSE(exists(dir.path() / "run"));
}

#ifndef _WIN32  // It refuses the rename.
TEST(Train, FollowsItsDirectoryThroughARename) {
  const TempDir dir;
  const fs::path name = dir.path() / "run";
  const Config config = tiny_config("cartpole", 600);
  train(config, {dir.path() / "calm"});
  const Callbacks displace{.on_episode = [&](const Episode& episode) {
    if (episode.number != 2) return true;
    rename(name, dir.path() / "moved");
    return train(tiny_config("rover", 50), {name}).steps == 50;
  }};
  const RunStatus status = train(config, {.directory = name, .callbacks = displace});
  EXPECT_TRUE(equivalent(status.directory, dir.path() / "moved"));
  expect_same_run(dir.path() / "calm", status.directory);
  EXPECT_EQ(Policy(name).config().env, "rover");
}
#endif

TEST(Train, APathMeansWhatItDidBeforeTheEnvironmentChangedDirectory) {
  const TempDir dir;
  const TempDir elsewhere;
  const fs::path home = fs::current_path();
  const auto wandering = [&](uint64_t seed) {
    fs::current_path(elsewhere.path());
    return games_scoring(2, [](int64_t) { return 1; })(seed);
  };
  for (const auto& [asked, made] : {std::pair{"out", "out"}, {"", "runs/custom-1"}}) {
    fs::current_path(dir.path());
    const RunStatus status = train(tiny_config("", 50), {asked, wandering});
    EXPECT_TRUE(equivalent(status.directory, dir.path() / made));
    fs::current_path(dir.path());
    resume(made, {{{"steps", "60"}}, wandering});
    EXPECT_EQ(Policy(dir.path() / made).trained_steps(), 60);
  }
  fs::current_path(home);
  EXPECT_TRUE(fs::is_empty(elsewhere.path()));
}

TEST(Train, ANumberThatIsNotFiniteStopsTheRunAndKeepsTheCheckpoint) {
  // A reward of 1e30 is finite, but its squared error is not.
  const std::vector<std::pair<double, float>> rewards_and_observations{
      {NAN, 1}, {INFINITY, 1}, {0, NAN}, {0, -INFINITY}, {1e30, 1}};
  for (const auto& poison : rewards_and_observations) {
    const TempDir dir;
    Config config = tiny_config("", 5000);
    config.checkpoint_every = 1000;
    config.loss = Loss::kSquared;
    bool poisoned = true;
    const auto env = ScriptedEnv::factory([&](const ScriptedEnv::Position& at, int, Frame frame) {
      const bool now = poisoned && at.total > 1500;
      if (now) frame.values[0] = poison.second;
      return StepResult{.reward = now ? poison.first : 1, .truncated = at.step == 9};
    });
    EXPECT_THAT(failure_of([&] { train(config, {dir.path() / "run", env}); }),
                ::testing::AnyOf(HasSubstr("step 15"), HasSubstr("step 16"), HasSubstr("step 17")));
    EXPECT_EQ(Policy(dir.path() / "run" / kLastModelFile).trained_steps(), 1000);

    poisoned = false;
    resume(dir.path() / "run", {{{"steps", "1600"}}, env});
    config.steps = 1600;
    train(config, {dir.path() / "sound", env});
    expect_same_run(dir.path() / "sound", dir.path() / "run");
  }
}

TEST(Train, NeverOverwritesARun) {
  const TempDir dir;
  train(tiny_config("rover", 50), {dir.path()});
  const std::string before = contents(dir.path() / kCheckpointFile);
  EXPECT_THAT(failure_of<UsageError>([&] { train(tiny_config("rover", 60), {dir.path()}); }),
              HasSubstr("already holds a run"));
  EXPECT_TRUE(contents(dir.path() / kCheckpointFile) == before);
}

TEST(Train, ARefusedRunLeavesNothingBehind) {
  const TempDir dir;
  const auto refusal = [&](const Config& config, const EnvFactory& env = {}) {
    return failure_of<UsageError>([&] { train(config, {dir.path() / "a/b", env}); });
  };
  EXPECT_THAT(refusal(tiny_config("cartpol", 10)), HasSubstr("cartpole"));
  EXPECT_THAT(refusal(tiny_config("cartpole", 0)), HasSubstr("steps"));
  EXPECT_THAT(refusal(tiny_config("", 10), ScriptedEnv::factory({}, {.channels = 1})),
              HasSubstr("number of actions"));
  Config huge = tiny_config("", 1'000'000'000);
  huge.replay_capacity = 1'000'000'000;
  EXPECT_THAT(refusal(huge, ScriptedEnv::factory({}, {.channels = 100'000, .action_names = {"A"}})),
              HasSubstr("replay"));
  const auto refuses_late = [](int64_t) -> double { throw UsageError("after a few steps"); };
  EXPECT_EQ(refusal(tiny_config("", 10), games_scoring(5, refuses_late)), "after a few steps");
  const fs::path too_long = dir.path() / "a" / std::string(300, 'x');
  EXPECT_THAT(failure_of([&] { train(tiny_config("rover", 10), {too_long}); }),
              HasSubstr("cannot make the directory"));
  EXPECT_TRUE(fs::is_empty(dir.path()));
}

}  // namespace
}  // namespace qrush::testing
