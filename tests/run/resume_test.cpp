#include <ranges>
#include <set>

#include "base/text.h"
#include "env/registry.h"
#include "io/episode_log.h"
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
      expect_exact_resume(without_unused(config), 701);
    }
  }
}

TEST(Resume, GivesAnEnvironmentThatCannotSaveItsStateNewEpisodes) {
  struct NotesItsSeed final : Env {
    NotesItsSeed(uint64_t own_seed, std::set<uint64_t>& all) : seed(own_seed), played(&all) {}
    EnvSpec spec() const override { return ScriptedEnv::plain_spec(); }
    void reset(Frame /*frame*/) override { played->insert(seed); }
    StepResult step(int /*action*/, Frame /*frame*/) override { return {.terminated = true}; }

    uint64_t seed;
    std::set<uint64_t>* played;
  };
  std::set<uint64_t> played;
  const EnvFactory env = [&](uint64_t seed) {
    return std::make_unique<NotesItsSeed>(seed, played);
  };
  const TempDir dir;
  train(tiny_config("", 10), {dir.path() / "run", env});
  resume(dir.path() / "run", {total_steps(20), env});
  resume(dir.path() / "run", {total_steps(30), env});
  EXPECT_EQ(played.size(), 3);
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
    expect_exact_resume(without_unused(config), 251);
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

using Table = std::vector<std::vector<std::string>>;

Table table_of(const std::string& log) {
  Table table;
  for (const auto line : std::views::split(log, '\n')) {
    table.push_back(std::views::split(line, ',') | std::ranges::to<std::vector<std::string>>());
  }
  table.pop_back();
  return table;
}

std::string text_of(const Table& table, std::string_view separator, std::string_view line_end) {
  const auto line = [&](const auto& row) { return join(row, separator); };
  return join(std::views::transform(table, line), line_end);
}

TEST_F(KilledRun, GoesOnFromALogThatASpreadsheetSaved) {
  const Table plain = table_of(contents(whole / kEpisodesFile));
  Table quoted = plain;
  for (auto& row : quoted) {
    std::ranges::reverse(row);
    for (std::string& cell : row) {
      std::ranges::replace(cell, '.', ',');
      cell = formatted("\"{}\"", cell);
    }
  }
  Table newest_first = plain;
  std::reverse(newest_first.begin() + 1, newest_first.end());
  for (const std::string& saved :
       {text_of(plain, ",", "\r"), "\xEF\xBB\xBF" + text_of(plain, ",", "\r\n"),
        "My run\n\n" + text_of(plain, "\t", "\n\t\t\n") + "\nmean\t\t\t22\n",
        text_of(quoted, ";", "\r\n"), text_of(newest_first, ",", "\n")}) {
    SCOPED_TRACE(saved.substr(0, 100));
    const TempDir copy;
    fs::copy(run, copy.path());
    copy.write("episodes.csv", saved);
    resume(copy.path());
    expect_same_run(whole, copy.path());
    EXPECT_EQ(contents(copy.path() / "episodes-as-saved-1.csv"), saved);
  }
}

TEST_F(KilledRun, KeepsTheUsersOwnColumns) {
  Table table = table_of(contents(whole / kEpisodesFile));
  for (auto& row : table) row.insert(row.begin(), "");
  table[0][0] = "note";
  table[2][0] = "\"a \"\"good\"\", long\ngame\"";
  replace_file(run / kEpisodesFile, text_of(table, ",", "\r\n"));
  resume(run, {total_steps(600)});
  resume(run, {total_steps(900)});
  const EpisodeLog log = read_episode_log(run / kEpisodesFile, 0);
  EXPECT_THAT(log.added_columns, ElementsAre("note"));
  ASSERT_EQ(log.games.size(), table.size() - 1);
  EXPECT_THAT(log.games[1].added_cells, ElementsAre("a \"good\", long\ngame"));
  EXPECT_FALSE(exists(run / "episodes-as-saved-2.csv"));
}

TEST_F(KilledRun, RefusesALogThatItCannotReadAndLeavesIt) {
  Table table = table_of(contents(whole / kEpisodesFile));
  table[2][kScore] = "50%";
  const std::string saved = text_of(table, ",", "\n");
  const std::string config = contents(run / kConfigFile);
  replace_file(run / kEpisodesFile, saved);
  EXPECT_THAT(failure_of([&] { resume(run, {total_steps(950)}); }),
              HasSubstr("episodes.csv: row 2 below the header: score is '50%'"));
  EXPECT_EQ(contents(run / kEpisodesFile), saved);
  EXPECT_EQ(contents(run / kConfigFile), config);
}

TEST_F(KilledRun, DropsWhatAPowerCutLeftAfterTheCheckpoint) {
  replace_file(run / kEpisodesFile,
               contents(whole / kEpisodesFile) + std::string(9, '\0') + "5,1\n7");
  resume(run);
  expect_same_run(whole, run);
  EXPECT_FALSE(exists(run / "episodes-as-saved-1.csv"));
}

/// Games of two steps that all pay `score`, in an environment that cannot save its state.
EnvFactory forgetful(double score) {
  class Forgetful final : public Env {
   public:
    explicit Forgetful(double pay) : inner_(games_scoring(2, [=](int64_t) { return pay; })(0)) {}
    EnvSpec spec() const override { return inner_->spec(); }
    void reset(Frame frame) override { inner_->reset(frame); }
    StepResult step(int action, Frame frame) override { return inner_->step(action, frame); }

   private:
    std::unique_ptr<Env> inner_;
  };
  return [=](uint64_t) { return std::make_unique<Forgetful>(score); };
}

TEST(ResumeElsewhere, OldScoresChooseNeitherTheBestModelNorTheEnd) {
  const TempDir dir;
  train(tiny_config("", 512), {dir.path(), forgetful(9)});
  const std::string old_best = contents(dir.path() / kBestModelFile);
  EXPECT_EQ(resume(dir.path(), {.env = forgetful(1)}).mean_score_100, 9);  // It takes no step.

  const RunStatus status =
      resume(dir.path(), {{{"steps", "532"}, {"stop_score", "5"}}, forgetful(1)});
  EXPECT_EQ(status.outcome, Outcome::kFinished);
  EXPECT_EQ(status.episodes, 266);
  EXPECT_EQ(status.mean_score_100, 1);
  EXPECT_EQ(Policy(dir.path()).trained_steps(), 532);
  EXPECT_TRUE(contents(dir.path() / "best-512.safetensors") == old_best);

  const RunStatus easy = resume(dir.path(), {total_steps(2000), forgetful(6)});
  EXPECT_EQ(easy.outcome, Outcome::kReachedScore);
  EXPECT_EQ(easy.episodes, 366);
}

TEST(ResumeElsewhere, EvaluatesTheOldBestModelAgain) {
  const auto persistent = [](double pay) { return games_scoring(2, [=](int64_t) { return pay; }); };
  for (const auto& paying : std::vector<std::function<EnvFactory(double)>>{forgetful, persistent}) {
    // The two environments that are made under way evaluate the old network and the new.
    for (const auto& [scores, best_steps] : {std::pair{std::array{1, 2}, 20}, {{2, 1}, 10}}) {
      const TempDir dir;
      Config config = tiny_config("", 10);
      config.eval_every = 10;
      config.eval_episodes = 1;
      train(config, {dir.path(), paying(9)});
      bool under_way = false;
      size_t made = 0;
      const auto env = [&](uint64_t seed) {
        return paying(under_way ? scores.at(made++) : 0)(seed);
      };
      const Callbacks watch{.on_progress = [&](const RunStatus&) { return under_way = true; }};
      resume(dir.path(), {total_steps(20), env, watch});
      EXPECT_EQ(Policy(dir.path()).trained_steps(), best_steps);
    }
  }
}

TEST(ResumeElsewhere, IsExactForACallersEnvironmentThatSavesItsState) {
  const auto env = games_scoring(2, [](int64_t game) { return game < 200 ? 1 : 0; });
  const TempDir dir;
  train(tiny_config("", 1000), {dir.path() / "whole", env});
  train(tiny_config("", 601), {dir.path() / "parts", env});
  resume(dir.path() / "parts", {total_steps(1000), env});
  expect_same_run(dir.path() / "whole", dir.path() / "parts");
}

// The files in tests/fixtures/vN were written by the release that introduced version N.
TEST(Fixtures, EveryLaterBuildOpensThem) {
  for (const char* name : {"v1/cartpole", "v1/breakout", "v1/lunarlander", "v2/cartpole",
                           "v2/breakout", "v2/lunarlander"}) {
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
