// The contract of qrush::Env, held against every native environment.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <future>
#include <set>
#include <string>

#include "base/memory_archive.h"
#include "base/random.h"
#include "base/text.h"
#include "env/env_group.h"
#include "env/registry.h"
#include "qrush/picture.h"

namespace qrush {

std::ostream& operator<<(std::ostream& out, const EnvName& env) { return out << env.name; }

namespace {

/// Plays at random, restarts after each episode, and keeps a fingerprint of each step.
class RandomPlayer {
 public:
  using Trajectory = std::vector<size_t>;

  /// Each frame's bytes are set to `stale` before the environment writes them.
  RandomPlayer(const Config& config, uint64_t seed, uint8_t stale = 0)
      : env_(make_env(config, seed)), spec_(env_->spec()), buffer_(spec_), stale_(stale) {}

  Trajectory play(int steps) {
    Trajectory trajectory;
    for (int i = 0; i < steps; ++i) {
      std::string seen = needs_reset_ ? reset() : "";
      seen += step();
      trajectory.push_back(std::hash<std::string>()(seen));
    }
    return trajectory;
  }

  std::vector<std::byte> save() {
    MemoryWriter writer;
    persist(writer);
    return writer.buffer();
  }

  void restore(std::span<const std::byte> saved) {
    MemoryReader reader(saved);
    persist(reader);
    EXPECT_EQ(reader.remaining_bytes(), 0U);
  }

  Picture draw() { return dynamic_cast<Drawable&>(*env_).draw(); }

  const Env& env() const { return *env_; }
  int games() const { return games_; }

 private:
  void persist(Archive& archive) {
    archive(*env_, random_, needs_reset_);
    archive.bytes(std::as_writable_bytes(buffer_.frame().allowed));
  }

  Frame stale_frame() {
    std::ranges::fill(buffer_.bytes(), stale_);
    return buffer_.frame();
  }

  std::string checked_frame() {
    const Frame frame = buffer_.frame();
    EXPECT_TRUE(std::ranges::all_of(frame.values, [](float x) { return std::isfinite(x); }));
    EXPECT_TRUE(!spec_.masks_actions || std::ranges::max(frame.allowed) > 0);
    return {buffer_.bytes().begin(), buffer_.bytes().end()};
  }

  std::string reset() {
    env_->reset(stale_frame());
    return checked_frame();
  }

  std::string step() {
    int action = random_.below(spec_.action_count());
    if (spec_.masks_actions) {
      const auto allowed = buffer_.frame().allowed;
      for (size_t tries = 0; tries < allowed.size() && allowed[action] == 0; ++tries) {
        action = (action + 1) % spec_.action_count();
      }
    }
    const StepResult result = env_->step(action, stale_frame());
    const double score = result.score.value_or(result.reward);
    EXPECT_TRUE(std::isfinite(result.reward) && std::isfinite(score));
    EXPECT_TRUE(result.episode_over() || !result.game_continues);
    needs_reset_ = result.episode_over();
    games_ += static_cast<int>(result.episode_over() && !result.game_continues);
    return checked_frame() + formatted("{} {} {} {} {}", result.reward, score, result.terminated,
                                       result.truncated, result.game_continues);
  }

  std::unique_ptr<Env> env_;
  EnvSpec spec_;
  FrameBuffer buffer_;
  uint8_t stale_;
  Random random_;
  bool needs_reset_ = true;
  int games_ = 0;
};

void expect_sound(const EnvSpec& spec) {
  EXPECT_GT(std::min({spec.channels, spec.height, spec.width, spec.history}), 0);
  EXPECT_TRUE(spec.kind == EnvSpec::Kind::kImage || spec.height * spec.width == 1);
  const std::set<std::string> names(spec.action_names.begin(), spec.action_names.end());
  EXPECT_GE(names.size(), 2U);
  EXPECT_EQ(names.size(), spec.action_names.size());
  EXPECT_FALSE(names.contains(""));
}

/// Checks everything on a few instances, as loading a hundred ROMs many times is slow. A game must
/// end within `steps`.
void expect_conformance(const Config& config, int steps, bool seed_must_show) {
  RandomPlayer first(config, 0);
  expect_sound(first.env().spec());

  // The twin runs at the same time, and any byte that is left unwritten differs in its frames.
  RandomPlayer twin(config, 0, /*stale=*/0xFF);
  auto twin_trajectory = std::async(std::launch::async, [&] { return twin.play(steps); });
  auto trajectory = first.play(steps / 2);
  const Picture picture = first.draw();  // The twin is never drawn.
  EXPECT_GT(picture.width * picture.height, 0);
  EXPECT_EQ(std::ssize(picture.rgb), picture.width * picture.height * 3);
  const bool persistent = first.env().persistent();
  const auto saved = persistent ? first.save() : std::vector<std::byte>();
  const auto ending = first.play(steps / 2);
  trajectory.insert(trajectory.end(), ending.begin(), ending.end());
  EXPECT_TRUE(twin_trajectory.get() == trajectory) << "one seed gave two trajectories";
  EXPECT_GT(first.games(), 0) << "no game ended";
  if (seed_must_show) {
    EXPECT_FALSE(RandomPlayer(config, 1).play(steps) == trajectory) << "the seed is ignored";
  }

  if (!persistent) GTEST_SKIP() << "it cannot be saved";
  RandomPlayer resumed(config, 1);
  resumed.restore(saved);
  EXPECT_TRUE(resumed.save() == saved) << "restoring changed the state";
  EXPECT_TRUE(resumed.play(steps / 2) == ending) << "the resumed episode differs";
  EXPECT_THROW(resumed.restore(std::span(saved).first(saved.size() / 2)), Error);
}

class Conformance : public testing::TestWithParam<EnvName> {};

TEST_P(Conformance, KeepsTheContract) {
  Config config;
  config.env = GetParam().name;
  config.sticky_actions = 0.25;
  config.max_episode_frames = 160;
  config.lander_wind = true;
  config.rover_slip = 0.2;
  // An Atari game may open with a scene that neither actions nor no-ops change.
  const bool atari = GetParam().family == "atari";
  expect_conformance(config, atari ? 44 : 2500, /*seed_must_show=*/!atari);
}

TEST(ConformanceOverWholeGames, BreakoutWithLostLivesAndMaskedActions) {
  Config config;
  config.env = "breakout";
  config.fire = FireMode::kForced;
  expect_conformance(config, 500, /*seed_must_show=*/true);
}

INSTANTIATE_TEST_SUITE_P(EveryEnvironment, Conformance, testing::ValuesIn(list_envs()),
                         [](const auto& test) { return test.param.name; });

}  // namespace
}  // namespace qrush
