#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <zlib.h>

#include <cstdlib>
#include <map>
#include <numeric>
#include <set>
#include <thread>

#include "base/memory_archive.h"
#include "base/random.h"
#include "env/atari/atari_env.h"
#include "env/atari/ids.h"
#include "env/env_group.h"
#include "env/registry.h"
#include "os/process.h"
#include "support/temp_dir.h"

namespace {
thread_local int allocations = 0;
}

[[gnu::noinline]] void* operator new(size_t size) {
  ++allocations;
  if (void* memory = std::malloc(size)) return memory;
  throw std::bad_alloc();
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, size_t) noexcept { std::free(memory); }

namespace qrush::atari {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

constexpr int kRight = 3;
constexpr int kLeft = 4;

/// A game whose events are set by frame number, from 1. Its screen shows that number.
struct ScriptedGame final : Emulator {
  std::vector<int> minimal_actions() const override { return actions; }
  std::vector<int> legal_actions() const override { return actions; }
  int screen_height() const override { return 210; }
  Greys greys() const override {
    Greys result{};
    std::iota(result.begin(), result.end(), 0);
    return result;
  }
  uint32_t colour(uint8_t index) const override { return index * 0x010101; }
  void start_game() override {
    presses.clear();
    ++games;
  }
  int run_frame(int joystick) override {
    if (game_over()) return 0;
    presses.push_back(joystick);
    return points.contains(frame()) ? points.at(frame()) : 0;
  }
  bool game_over() const override {
    return frame() >= last_frames[std::min<size_t>(games, last_frames.size()) - 1];
  }
  int lives() const override {
    return game_over()
               ? 0
               : static_cast<int>(1 + std::distance(deaths.upper_bound(frame()), deaths.end()));
  }
  std::span<const uint8_t> screen() override {
    pixels.assign(size_t{210} * kScreenWidth, frame() == flash ? 255 : frame());
    return pixels;
  }
  std::span<const uint8_t> ram() const override { return {}; }
  void persist(Archive& /*archive*/) override {}
  int frame() const { return static_cast<int>(presses.size()); }

  std::vector<int> actions = {kNoop, kFire, kRight, kLeft};
  std::map<int, int> points;
  std::set<int> deaths;
  /// Where each game ends; the last entry holds for all later games.
  std::vector<int> last_frames = {1'000'000};
  int flash = -1;

  int games = 0;
  std::vector<int> presses;
  std::vector<uint8_t> pixels;
};

/// An environment with its frame, and the log that a driver would keep.
struct Player {
  explicit Player(std::unique_ptr<Env> made) : env(std::move(made)), buffer(env->spec()) {}

  void reset() { env->reset(buffer.frame()); }

  StepResult step(int action) {
    const StepResult result = env->step(action, buffer.frame());
    score += result.score.value_or(result.reward);
    if (result.episode_over() && !result.game_continues) log.push_back(std::exchange(score, 0));
    return result;
  }

  /// Plays at random, and returns a checksum of all that the agent was told.
  uLong play(int steps, uint64_t seed) {
    Random random(seed);
    const int action_count = env->spec().action_count();
    uLong checksum = 0;
    for (int i = 0; i < steps; ++i) {
      const StepResult result = step(random.below(action_count));
      checksum += static_cast<int>(result.reward * 3 + result.score.value_or(0) * 5) +
                  result.terminated * 7 + result.truncated * 11 + result.game_continues * 13;
      checksum = crc32(checksum, buffer.bytes().data(), buffer.bytes().size());
      if (result.episode_over()) reset();
    }
    return checksum;
  }

  std::vector<std::byte> save() const {
    MemoryWriter writer;
    env->persist(writer);
    return writer.buffer();
  }

  void restore(std::span<const std::byte> state) const {
    MemoryReader reader(state);
    env->persist(reader);
    EXPECT_EQ(reader.remaining_bytes(), 0);
  }

  int grey() { return buffer.bytes()[0]; }
  std::vector<uint8_t> allowed() {
    return {buffer.frame().allowed.begin(), buffer.frame().allowed.end()};
  }

  std::unique_ptr<Env> env;
  FrameBuffer buffer;
  double score = 0;
  std::vector<double> log;
};

Config config_for(std::string_view game) {
  Config config;
  config.env = game;
  return config;
}

class AtariRules : public ::testing::Test {
 protected:
  AtariRules() {
    config.noop_max = 0;
    config.fire = FireMode::kNone;
  }

  Player start() {
    Player player(make_atari_env(std::move(unused_game), config, 1));
    player.reset();
    return player;
  }

  /// The joystick at the first frame of each step from `first_frame` on.
  std::vector<int> steps_from(size_t first_frame) const {
    std::vector<int> steps;
    for (size_t i = first_frame; i < game.presses.size(); i += 4) steps.push_back(game.presses[i]);
    return steps;
  }

  Config config = config_for("scripted");
  std::unique_ptr<ScriptedGame> unused_game = std::make_unique<ScriptedGame>();
  ScriptedGame& game = *unused_game;
};

TEST_F(AtariRules, RewardsOverTwoLivesLogOneScore) {
  game.points = {{2, 1}, {6, 4}, {10, 7}};
  game.deaths = {7};
  game.last_frames = {12};
  Player player = start();
  EXPECT_EQ(player.step(0).reward, 1);
  const StepResult death = player.step(0);
  EXPECT_TRUE(death.reward == 4 && death.terminated && death.game_continues);
  player.reset();
  EXPECT_EQ(player.grey(), 8);
  const StepResult end = player.step(0);
  EXPECT_TRUE(end.reward == 7 && end.terminated && !end.game_continues && !end.truncated);
  EXPECT_THAT(player.log, ElementsAre(12));
  EXPECT_EQ(game.games, 1);
}

TEST_F(AtariRules, TheFrameCapTruncatesEachGameAtItsRealLastScreen) {
  game.points = {{3, 10}};
  config.max_episode_frames = 6;
  Player player = start();
  for (int i = 0; i < 2; ++i) {
    EXPECT_FALSE(player.step(0).episode_over());
    const StepResult end = player.step(0);
    EXPECT_TRUE(end.truncated && !end.terminated && !end.game_continues);
    EXPECT_EQ(player.grey(), 6);
    player.reset();
  }
  EXPECT_THAT(player.log, ElementsAre(10, 10));
}

TEST_F(AtariRules, ALifeLostAtTheFrameCapEndsTheGame) {
  game.deaths = {4};
  config.max_episode_frames = 4;
  const StepResult end = start().step(0);
  EXPECT_TRUE(end.terminated && end.truncated && !end.game_continues);
}

TEST_F(AtariRules, AGameThatEndsInItsOpeningIsStartedAgain) {
  config.noop_max = 1;
  config.fire = FireMode::kOnReset;
  game.last_frames = {1, 3, 7, 13};  // In the no-op, in FIRE, in the action after it, in play.
  game.points = {{2, 5}};
  Player player = start();
  EXPECT_EQ(game.games, 4);
  const StepResult result = player.step(0);
  EXPECT_EQ(result.reward, 0);
  EXPECT_THAT(player.log, ElementsAre(5));
}

TEST_F(AtariRules, AGameThatNeverOutlastsItsOpeningIsRefused) {
  config.noop_max = 1;
  game.last_frames = {1};
  EXPECT_THAT([&] { start(); }, ThrowsMessage<UsageError>(HasSubstr("noop_max")));
}

TEST_F(AtariRules, AGameThatEndsAsALaterLifeOpensIsLoggedByItself) {
  config.fire = FireMode::kOnReset;
  game.deaths = {10};
  game.points = {{14, 3}};
  game.last_frames = {18};
  Player player = start();
  EXPECT_TRUE(player.step(0).game_continues);
  player.reset();
  EXPECT_TRUE(player.step(0).terminated);
  EXPECT_THAT(player.log, ElementsAre(3));
}

TEST_F(AtariRules, EachLifeOpensWithFireAndTheNextAction) {
  config.fire = FireMode::kOnReset;
  game.deaths = {10};
  Player player = start();
  player.step(3);
  player.reset();
  EXPECT_THAT(steps_from(0), ElementsAre(kFire, kRight, kLeft, kNoop, kFire, kRight));
}

TEST_F(AtariRules, LivesOpenWithFireEvenIfTheyAreNotEpisodes) {
  config.fire = FireMode::kOnReset;
  config.life_loss_terminal = false;
  game.deaths = {10};
  Player player = start();
  EXPECT_FALSE(player.step(3).episode_over());
  EXPECT_THAT(steps_from(8), ElementsAre(kLeft, kNoop, kFire, kRight));
}

TEST_F(AtariRules, ForcedFireIsTheOnlyActionAfterALostLife) {
  config.fire = FireMode::kForced;
  config.noop_max = 1;
  config.actions = {"right", "FIRE", "Left"};
  game.deaths = {6};
  Player player = start();
  EXPECT_THAT(player.env->spec().action_names, ElementsAre("RIGHT", "FIRE", "LEFT"));
  EXPECT_THAT(player.allowed(), ElementsAre(1, 1, 1));
  player.step(2);
  player.reset();
  EXPECT_THAT(player.allowed(), ElementsAre(0, 1, 0));
  player.step(1);
  EXPECT_THAT(player.allowed(), ElementsAre(1, 1, 1));
  EXPECT_THAT(steps_from(0), ElementsAre(kFire, kLeft, kFire));
}

TEST_F(AtariRules, NothingIsForcedInAGameWithoutFire) {
  config.fire = FireMode::kForced;
  config.noop_max = 1;
  game.actions = {kNoop, kRight};
  const Player player = start();
  EXPECT_FALSE(player.env->spec().masks_actions);
  EXPECT_THAT(game.presses, ElementsAre(kNoop, kNoop, kNoop, kNoop));
}

TEST_F(AtariRules, NoopsAndRandomSkipsCoverTheirRanges) {
  config.noop_max = 3;
  config.frame_skip = 2;
  config.frame_skip_max = 4;
  Player player = start();
  std::set<int> noops;
  std::set<int> skips;
  for (int i = 0; i < 50; ++i) {
    player.reset();
    const int opening = game.frame();
    EXPECT_THAT(game.presses, Each(kNoop));
    player.step(1);
    noops.insert(opening);
    skips.insert(game.frame() - opening);
  }
  EXPECT_THAT(noops, ElementsAre(1, 2, 3));
  EXPECT_THAT(skips, ElementsAre(2, 3, 4));
}

TEST_F(AtariRules, ActionsStickFrameByFrame) {
  config.sticky_actions = 0.25;
  config.frame_pooling = FramePooling::kLast;
  Player player = start();
  std::array<double, 2> late{};
  constexpr int kSteps = 2'000;
  for (int i = 0; i < kSteps; ++i) {
    player.step(i % 2);
    for (int frame = 0; frame < 2; ++frame) late[frame] += game.presses[4 * i + frame] != i % 2;
  }
  EXPECT_NEAR(late[0] / kSteps, 0.25, 0.03);
  EXPECT_NEAR(late[1] / kSteps, 0.25 * 0.25, 0.02);
}

TEST_F(AtariRules, PoolingSeesTheLastTwoFramesOnly) {
  Player player = start();
  for (const auto& [flash, grey] : {std::pair{3, 255}, {6, 8}, {12, 255}, {12, 16}}) {
    game.flash = flash;
    player.step(0);
    EXPECT_THAT(player.buffer.bytes(), Each(grey));
  }
}

TEST(Breakout, GivesFiveTerminalsAndOneScoreAndKeepsItsBricks) {
  for (const FireMode fire : {FireMode::kNone, FireMode::kOnReset, FireMode::kForced}) {
    Config config = config_for("breakout");
    config.fire = fire;
    Player player(make_env(config, 3));
    const auto bricks = [&] {
      const auto wall = player.buffer.bytes().subspan(23 * 84, 14 * 84);
      return std::vector(wall.begin(), wall.end());
    };
    Random random;
    // Until a game has a point before its last life.
    for (bool kept_a_gap = false; !kept_a_gap;) {
      player.reset();
      player.log.clear();
      const std::vector<uint8_t> whole_wall = bricks();
      int terminals = 0;
      double rewards = 0;
      while (player.log.empty()) {
        const StepResult result = player.step(random.below(4));
        rewards += result.reward;
        terminals += result.terminated;
        if (!result.game_continues) continue;
        player.reset();
        EXPECT_EQ(bricks() != whole_wall, rewards > 0);
        kept_a_gap |= rewards > 0;
      }
      EXPECT_EQ(terminals, 5);
      EXPECT_THAT(player.log, ElementsAre(rewards));
    }
  }
}

TEST(Breakout, StartsAgainIfItsOpeningLosesEveryLife) {
  Config config = config_for("breakout");
  config.fire = FireMode::kForced;
  config.noop_max = 400;  // Holding FIRE loses a game in about 120 steps.
  std::unique_ptr<Emulator> owned = load_emulator("breakout");
  const Emulator& emulator = *owned;
  Player player(make_atari_env(std::move(owned), config, 0));
  for (int i = 0; i < 4; ++i) {
    player.reset();
    EXPECT_FALSE(emulator.game_over());
  }
}

TEST(Breakout, EndsForAPolicyThatNeverFires) {
  Config config = config_for("breakout");
  config.fire = FireMode::kNone;
  config.noop_max = 0;
  config.max_episode_frames = 400;
  Player player(make_env(config, 0));
  player.reset();
  for (int i = 0; i < 99; ++i) ASSERT_FALSE(player.step(0).episode_over());
  EXPECT_TRUE(player.step(0).truncated);
}

TEST(Breakout, SkipsFramesOnlyOnceUnderEveryId) {
  // The game counts its frames in this byte of RAM.
  constexpr int kFrameCounter = 90;
  const std::unique_ptr<Emulator> reference = load_emulator("breakout");
  const uint8_t before = reference->ram()[kFrameCounter];
  reference->run_frame(kNoop);
  ASSERT_EQ(reference->ram()[kFrameCounter], static_cast<uint8_t>(before + 1));

  for (const GameId& id : ids_of("breakout")) {
    Config config = config_for(id.id);
    // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): the count is checked.
    ASSERT_EQ(std::sscanf(id.settings_toml.c_str(), "frame_skip = %d frame_skip_max = %d",
                          &config.frame_skip, &config.frame_skip_max),
              2);
    std::unique_ptr<Emulator> emulator = load_emulator("breakout");
    const std::span<const uint8_t> ram = emulator->ram();
    Player player(make_atari_env(std::move(emulator), config, 0));
    player.reset();
    std::set<int> skips;
    for (int i = 0; i < 15; ++i) {
      const uint8_t start = ram[kFrameCounter];
      player.step(0);
      skips.insert(static_cast<uint8_t>(ram[kFrameCounter] - start));
    }
    const bool is_random = id.id.starts_with("Breakout-");
    EXPECT_EQ(skips, is_random ? std::set({2, 3, 4}) : std::set({4})) << id.id;
  }
}

TEST(Breakout, StepsWithoutAllocating) {
  Player player(make_env(config_for("breakout"), 0));
  player.reset();
  const int before = allocations;
  while (!player.step(1).terminated) {
  }
  player.reset();
  EXPECT_EQ(allocations, before);
}

TEST(AtariNames, IdsBringTheirSkipAndStickiness) {
  const auto settings = [](std::string_view id) { return require_env(id).settings_toml; };
  EXPECT_EQ(settings("ALE/Pong-v5"), "frame_skip = 4\nframe_skip_max = 0\nsticky_actions = 0.25\n");
  EXPECT_EQ(settings("pong-V4"), "frame_skip = 2\nframe_skip_max = 4\nsticky_actions = 0.00\n");
  EXPECT_THAT(settings("PongNoFrameskip-v0"), HasSubstr("sticky_actions = 0.25"));
  EXPECT_THAT(settings("SpaceInvadersDeterministic-v4"), HasSubstr("frame_skip = 3"));
  EXPECT_EQ(settings("SpaceInvaders"), "");
  EXPECT_EQ(require_env("ALE/TicTacToe3D-v5").name, "tic_tac_toe_3d");
  EXPECT_EQ(require_env("MS_PACMAN").family, "atari");
  EXPECT_FALSE(find_env("ALE/PongNoFrameskip-v5"));
}

TEST(AtariNames, MistakesAreNamed) {
  const auto refuses = [](const Config& config, const char* message) {
    EXPECT_THAT([&] { make_env(config, 0); }, ThrowsMessage<UsageError>(HasSubstr(message)));
  };
  refuses(config_for("brekout"), "did you mean 'breakout'");
  refuses(config_for("ALE/Pong-v4"), "did you mean 'ALE/Pong-v5'");
  Config config = config_for("breakout");
  config.actions = {"UP"};
  refuses(config, "no action 'UP'; it has NOOP, FIRE, RIGHT, LEFT");
  config.actions = {"LEFT", "left"};
  refuses(config, "repeated");
  config.actions = {"LEFT"};
  config.fire = FireMode::kForced;
  refuses(config, "must include FIRE");
  config.crop_top = config.crop_bottom = 105;
  refuses(config, "210 rows");
}

TEST(AtariRoms, AMissingOrWrongRomThrows) {
  const testing::TempDir folder;
  folder.write("pong.bin", "not a cartridge");
  os::set_environment_variable("QRUSH_ROM_DIR", folder.path().string());
  EXPECT_THAT([] { load_emulator("breakout"); }, ThrowsMessage<Error>(HasSubstr("breakout.bin")));
  EXPECT_THAT([] { load_emulator("pong"); }, ThrowsMessage<Error>(HasSubstr("not the ROM")));
  os::set_environment_variable("QRUSH_ROM_DIR", "");
}

TEST(AtariThreads, InstancesShareNothing) {
  const auto play = [] {
    Player player(make_env(config_for("seaquest"), 5));
    player.reset();
    return player.play(100, 0);
  };
  std::array<uLong, 3> checksums{};
  std::vector<std::jthread> threads;
  threads.reserve(checksums.size());
  for (uLong& checksum : checksums) threads.emplace_back([&] { checksum = play(); });
  threads.clear();
  EXPECT_THAT(checksums, Each(play()));
}

Player sticky_player(std::string_view game, uint64_t seed) {
  Config config = config_for(game);
  config.sticky_actions = 0.25;
  return Player(make_env(config, seed));
}

// QRUSH_ATARI_FRAMES makes this longer, as it does the comparison with ale-py.
TEST(AtariState, EveryGameGoesOnExactlyInANewInstance) {
  const char* frames = std::getenv("QRUSH_ATARI_FRAMES");
  constexpr int kSteps = 25;
  const int rounds = frames != nullptr ? std::stoi(frames) / (4 * kSteps) : 1;
  for (const std::string_view game : game_names()) {
    Player original = sticky_player(game, 1);
    original.reset();
    original.play(2 * kSteps, 0);
    for (int round = 1; round <= rounds; ++round) {
      Player copy = sticky_player(game, 2);
      copy.restore(original.save());
      ASSERT_EQ(copy.play(kSteps, round), original.play(kSteps, round)) << game << " " << round;
      if (round == rounds) {
        copy.reset();
        original.reset();
        ASSERT_EQ(copy.play(5, 0), original.play(5, 0)) << game << " after a reset";
      }
      ASSERT_TRUE(copy.save() == original.save()) << game << " " << round;
    }
  }
}

TEST(AtariState, SavingChangesNothingAndWorksBetweenLives) {
  Config config = config_for("breakout");
  config.fire = FireMode::kForced;
  Player saved(make_env(config, 0));
  Player untouched(make_env(config, 0));
  for (Player* player : {&saved, &untouched}) {
    player->reset();
    while (!player->step(1).terminated) saved.save();
  }
  Player copy(make_env(config, 9));
  copy.restore(saved.save());
  for (Player* player : {&saved, &untouched, &copy}) player->reset();
  EXPECT_THAT(copy.buffer.bytes(), ::testing::ElementsAreArray(untouched.buffer.bytes()));
  const uLong expected = untouched.play(50, 0);
  EXPECT_EQ(saved.play(50, 0), expected);
  EXPECT_EQ(copy.play(50, 0), expected);
}

// Checkpoints hold these bytes, so a change here needs a new version of their format. Each game
// has another kind of cartridge.
TEST(AtariState, KeepsItsFormat) {
  const std::map<std::string, uLong> checksums = {{"breakout", 2871515995},
                                                  {"elevator_action", 3368178878},
                                                  {"montezuma_revenge", 3621918070},
                                                  {"pitfall2", 459090554}};
  for (const auto& [game, expected] : checksums) {
    Player player = sticky_player(game, 0);
    player.reset();
    player.play(20, 0);
    const std::vector<std::byte> state = player.save();
    EXPECT_EQ(crc32(0, reinterpret_cast<const Bytef*>(state.data()), state.size()), expected)
        << game;
  }
}

TEST(AtariState, DamageIsRefusedOrHarmless) {
  Player player = sticky_player("pitfall2", 0);
  player.reset();
  const std::vector<std::byte> state = player.save();
  EXPECT_THROW(player.restore(std::span(state).first(state.size() - 1)), Error);
  EXPECT_THROW(sticky_player("pong", 0).restore(state), Error);

  // The chips' registers lie either side of the two screens, and the last frame ends the state.
  constexpr size_t kRegisterBytes = 320;
  const size_t registers_end = state.size() - 84 * 84;
  int refused = 0;
  for (const size_t begin : {size_t{0}, registers_end - kRegisterBytes}) {
    for (size_t i = begin; i < begin + kRegisterBytes; ++i) {
      std::vector<std::byte> damaged = state;
      damaged[i] = ~damaged[i];
      try {
        player.restore(damaged);
        player.step(0);
      } catch (const Error&) {
        ++refused;
      }
    }
  }
  EXPECT_GT(refused, 40);
}

}  // namespace
}  // namespace qrush::atari
