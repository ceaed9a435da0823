#pragma once

#include <cmath>

#include "qrush/policy.h"
#include "qrush/train.h"
#include "settings/make_config.h"
#include "support/files.h"
#include "support/temp_dir.h"
#include "train/run_directory.h"

namespace qrush::testing {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

/// A network and a replay so small that a run takes milliseconds.
inline Config tiny_config(const std::string& env, int64_t steps) {
  Config config;
  config.env = env;
  config.steps = steps;
  config.threads = 1;
  const bool has_images = traits_of(config, std::nullopt).images.value_or(false);
  if (has_images) config.convolutions = {{2, 8, 4}, {2, 4, 4}};
  config.hidden = {8};
  config.replay_capacity = 200;
  config.learning_starts = 20;
  config.batch_size = 4;
  config.target_update_every = 51;
  config.learning_rate = 1e-3;
  config.epsilon_decay_steps = 300;
  return config;
}

/// For a test that gives the same settings to runs of several kinds.
inline Config without_unused(const Config& config) {
  return with_unused_reset(config, traits_of(config, std::nullopt));
}

/// episodes.csv without the column of wall-clock seconds.
inline std::string timeless_log(const fs::path& run) {
  std::string log;
  int column = 0;
  for (const char c : contents(run / kEpisodesFile)) {
    column = c == '\n' ? 0 : column + (c == ',' ? 1 : 0);
    if (column != 2) log += c;
  }
  return log;
}

inline void expect_same_run(const fs::path& a, const fs::path& b) {
  EXPECT_TRUE(contents(a / kLastModelFile) == contents(b / kLastModelFile));
  EXPECT_TRUE(contents(a / kBestModelFile) == contents(b / kBestModelFile));
  EXPECT_EQ(timeless_log(a), timeless_log(b));
  EXPECT_EQ(file_size(a / kEventsFile), file_size(b / kEventsFile));
}

/// Shows one number, and leaves each step to a function of the test's.
class ScriptedEnv final : public Env {
 public:
  struct Position {
    /// These count from zero; `total` goes on across episodes.
    int64_t episode = -1;
    int64_t step = 0;
    int64_t total = 0;
  };
  using Script = std::function<StepResult(const Position&, int action, Frame)>;

  static EnvFactory factory(const Script& script, const EnvSpec& spec = plain_spec()) {
    return [=](uint64_t) { return std::make_unique<ScriptedEnv>(script, spec); };
  }
  static EnvSpec plain_spec() { return {.channels = 1, .action_names = {"A", "B"}}; }

  ScriptedEnv(Script script, EnvSpec spec) : script_(std::move(script)), spec_(std::move(spec)) {}

  EnvSpec spec() const override { return spec_; }

  void reset(Frame frame) override {
    ++at_.episode;
    at_.step = 0;
    show(frame);
  }

  StepResult step(int action, Frame frame) override {
    const Position before = at_;
    ++at_.step;
    ++at_.total;
    show(frame);
    return script_(before, action, frame);
  }

  bool persistent() const override { return true; }
  void persist(Archive& archive) override { archive(at_.episode, at_.step, at_.total); }

 private:
  /// The number is one more than the episode's steps so far. A mask allows only the last action.
  void show(Frame frame) const {
    frame.values[0] = static_cast<float>(at_.step + 1);
    std::ranges::fill(frame.allowed, 0);
    if (!frame.allowed.empty()) frame.allowed.back() = 1;
  }

  Script script_;
  EnvSpec spec_;
  Position at_;
};

/// Games of `length` steps, of which game i pays `score(i)` at its end.
inline EnvFactory games_scoring(int length, const std::function<double(int64_t)>& score) {
  return ScriptedEnv::factory([=](const ScriptedEnv::Position& at, int, Frame) {
    const bool last = at.step + 1 == length;
    return StepResult{.reward = last ? score(at.episode) : 0, .terminated = last};
  });
}

}  // namespace qrush::testing
