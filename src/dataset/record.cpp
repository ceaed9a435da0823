#include <algorithm>

#include "base/random.h"
#include "base/text.h"
#include "dataset/writing.h"
#include "settings/settings.h"

namespace qrush {
namespace {

/// Passes an environment's play on, and keeps it.
class RecordedEnv final : public Env {
 public:
  RecordedEnv(std::unique_ptr<Env> env, PlayLog& play, Evaluation& games)
      : env_(std::move(env)), play_(play), games_(games), buffer_(play.spec()) {}

  EnvSpec spec() const override { return env_->spec(); }

  void reset(Frame frame) override {
    env_->reset(frame);
    play_.begin_episode(0, bytes_of(frame));
  }

  StepResult step(int action, Frame frame) override {
    const StepResult result = env_->step(action, frame);
    play_.add(0, action, result, bytes_of(frame));
    score_ += result.score.value_or(result.reward);
    ++length_;
    if (result.episode_over() && !result.game_continues) {
      games_.scores.push_back(std::exchange(score_, 0));
      games_.lengths.push_back(std::exchange(length_, 0));
    }
    return result;
  }

 private:
  std::span<const uint8_t> bytes_of(Frame frame) {
    const Frame copy = buffer_.frame();
    std::ranges::copy(frame.values, copy.values.begin());
    std::ranges::copy(frame.pixels, copy.pixels.begin());
    std::ranges::copy(frame.allowed, copy.allowed.begin());
    return buffer_.bytes();
  }

  std::unique_ptr<Env> env_;
  PlayLog& play_;
  Evaluation& games_;
  FrameBuffer buffer_;
  double score_ = 0;
  int64_t length_ = 0;
};

struct EnoughSteps {};

}  // namespace

Evaluation record(Policy& policy, const std::filesystem::path& file, const RecordOptions& options,
                  const EnvSource& source) {
  Config checked;
  set(checked, "steps", std::to_string(options.steps));
  if (file.extension() != ".npz") {
    throw UsageError(formatted("a data set's name ends in .npz, and {} does not", file.string()));
  }

  PlayLog play(policy.spec(), 1);
  Evaluation games;
  constexpr int kGamesAtATime = 100'000;
  EvalOptions playing{.episodes = kGamesAtATime,
                      .seed = options.seed,
                      .epsilon = options.epsilon,
                      .max_episode_steps = INT64_MAX,
                      .concurrent_games = 1};
  playing.env = [&](uint64_t seed) {
    return std::make_unique<RecordedEnv>(source.single(seed), play, games);
  };
  playing.poll = [&] {
    if (play.size() == options.steps) throw EnoughSteps{};
    if (options.poll) options.poll();
  };
  try {
    for (;; playing.seed = Random(playing.seed).bits()) evaluate(policy, playing);
  } catch (const EnoughSteps&) {
    write_dataset(play, policy.action_numbers(), source, file);
  }
  return games;
}

Evaluation record(Policy& policy, const std::filesystem::path& file, const RecordOptions& options) {
  return record(policy, file, options, env_source(policy.config(), options.env));
}

}  // namespace qrush
