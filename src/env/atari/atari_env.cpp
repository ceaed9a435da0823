#include "env/atari/atari_env.h"

#include <algorithm>
#include <utility>

#include "base/random.h"
#include "base/suggest.h"
#include "base/text.h"
#include "env/atari/frame_shrinker.h"
#include "qrush/picture.h"

namespace qrush::atari {
namespace {

constexpr int kMaxOpeningAttempts = 100;
constexpr double kFramesPerSecond = 60;

bool contains(const std::vector<int>& joysticks, int joystick) {
  return std::find(joysticks.begin(), joysticks.end(), joystick) != joysticks.end();
}

std::vector<std::string> names_of(const std::vector<int>& joysticks) {
  std::vector<std::string> names;
  names.reserve(joysticks.size());
  for (const int joystick : joysticks) names.emplace_back(kActionNames.at(joystick));
  return names;
}

/// The joystick position behind each of the agent's actions.
std::vector<int> chosen_actions(const std::vector<int>& offered, const Config& config) {
  if (config.actions.empty()) return offered;
  std::vector<int> chosen;
  for (const std::string& name : config.actions) {
    const auto found = std::find_if(offered.begin(), offered.end(), [&](int joystick) {
      return lower_case(kActionNames.at(joystick)) == lower_case(name);
    });
    if (found == offered.end()) {
      throw UsageError(formatted("actions: {} has no action '{}'; it has {}", config.env, name,
                                 join(names_of(offered), ", ")));
    }
    if (contains(chosen, *found)) throw UsageError(formatted("actions: '{}' is repeated", name));
    chosen.push_back(*found);
  }
  return chosen;
}

FrameShrinker cropping_shrinker(const Emulator& emulator, const Config& config) {
  const int height = emulator.screen_height();
  if (config.crop_top < 0 || config.crop_bottom < 0 ||
      config.crop_top >= height - config.crop_bottom) {
    throw UsageError(formatted("crop_top = {} and crop_bottom = {} do not fit {}'s {} rows",
                               config.crop_top, config.crop_bottom, config.env, height));
  }
  return {emulator.greys(), config.crop_top, height - config.crop_top - config.crop_bottom};
}

class AtariEnv final : public Env, public Drawable {
 public:
  AtariEnv(std::unique_ptr<Emulator> emulator, const Config& config, uint64_t seed)
      : emulator_(std::move(emulator)),
        config_(config),
        shrinker_(cropping_shrinker(*emulator_, config)),
        random_(seed) {
    const std::vector<int> minimal = emulator_->minimal_actions();
    actions_ =
        chosen_actions(config.full_action_set ? emulator_->legal_actions() : minimal, config);
    const auto fire = std::find(minimal.begin(), minimal.end(), kFire);
    if (fire == minimal.end()) return;
    if (config.fire == FireMode::kOnReset) {
      opening_presses_.assign(fire, fire + std::min<ptrdiff_t>(2, minimal.end() - fire));
    }
    forces_fire_ = config.fire == FireMode::kForced;
    if (forces_fire_ && !contains(actions_, kFire)) {
      throw UsageError("actions must include FIRE when fire is forced");
    }
  }

  EnvSpec spec() const override {
    const bool repeats = config_.history_padding == HistoryPadding::kRepeat;
    return {.kind = EnvSpec::Kind::kImage,
            .channels = 1,
            .height = kFrameSide,
            .width = kFrameSide,
            .history = config_.history > 0 ? config_.history : kAtariHistory,
            .padding = repeats ? EnvSpec::Padding::kRepeat : EnvSpec::Padding::kZeros,
            .action_names = names_of(actions_),
            .masks_actions = forces_fire_};
  }

  void reset(Frame frame) override {
    if (!between_lives_) {
      open_game();
    } else if (config_.fire == FireMode::kOnReset) {
      // Should the game end here, the next step reports it, and the log closes the right game.
      unreported_points_ += open_later_life();
      lives_ = emulator_->lives();
    }
    between_lives_ = false;
    show(frame);
  }

  StepResult step(int action, Frame frame) override {
    int points = repeat(must_fire_ ? kFire : actions_.at(action));
    // Some games show no lives for a while before they end; that is one ending, not two.
    const bool lost_life = emulator_->lives() < lives_ && emulator_->lives() > 0;
    const bool ends_life = lost_life && config_.life_loss_terminal;
    if (lost_life && !ends_life && !opening_presses_.empty()) points += open_later_life();
    lives_ = emulator_->lives();
    must_fire_ = lost_life && forces_fire_;

    StepResult result;
    result.reward = points;
    result.score = points + std::exchange(unreported_points_, 0);
    result.terminated = emulator_->game_over() || ends_life;
    result.truncated = !emulator_->game_over() && out_of_time();
    result.game_continues = ends_life && !emulator_->game_over() && !out_of_time();
    between_lives_ = result.game_continues;
    show(frame);
    return result;
  }

  bool persistent() const override { return true; }

  void persist(Archive& archive) override {
    archive(*emulator_, random_, frames_, lives_, held_joystick_, unreported_points_,
            between_lives_, must_fire_, pixels_);
    Archive::require(held_joystick_ >= 0 && held_joystick_ < std::ssize(kActionNames), "action");
    Archive::require(frames_ >= 0, "frame count");
  }

  // Many games draw an object on every other frame only, so two frames make one picture.
  qrush::Picture draw() override {
    watched_ = true;
    const Greys greys = emulator_->greys();
    const std::span<const uint8_t> screen = emulator_->screen();
    const std::span<const uint8_t> earlier = earlier_screen_.empty() ? screen : earlier_screen_;
    qrush::Picture picture{kScreenWidth, emulator_->screen_height()};
    picture.rgb.reserve(screen.size() * 3);
    for (size_t i = 0; i < screen.size(); ++i) {
      const uint32_t colour =
          emulator_->colour(greys[earlier[i]] > greys[screen[i]] ? earlier[i] : screen[i]);
      for (const int shift : {16, 8, 0}) picture.rgb.push_back(colour >> shift & 0xFF);
    }
    return picture;
  }

  double steps_per_second() const override {
    const int most_frames = std::max(config_.frame_skip, config_.frame_skip_max);
    return kFramesPerSecond / ((config_.frame_skip + most_frames) / 2.0);
  }

 private:
  bool out_of_time() const { return frames_ >= config_.max_episode_frames; }

  void open_game() {
    for (int attempt = 0; attempt < kMaxOpeningAttempts; ++attempt) {
      emulator_->start_game();
      earlier_screen_.clear();
      frames_ = 0;
      held_joystick_ = kNoop;
      must_fire_ = false;
      const int starting_lives = emulator_->lives();
      unreported_points_ = wait_at_random();
      unreported_points_ += press_opening();
      // Steps of FIRE can last long enough to lose a life, which the first step then reports.
      lives_ = forces_fire_ ? starting_lives : emulator_->lives();
      if (!emulator_->game_over()) return;
    }
    throw UsageError(
        formatted("{} keeps ending before the agent's first step; lower noop_max", config_.env));
  }

  // These return the points won meanwhile.

  int wait_at_random() {
    const int count = config_.noop_max > 0 ? 1 + random_.below(config_.noop_max) : 0;
    const bool in_steps = config_.fire == FireMode::kForced && count > 0;
    int points = 0;
    for (int i = 0; i < count && !emulator_->game_over(); ++i) {
      points += in_steps ? repeat(forces_fire_ ? kFire : kNoop) : run_frame(kNoop);
    }
    if (!in_steps) look(false);
    return points;
  }

  int press_opening() {
    int points = 0;
    for (const int joystick : opening_presses_) points += repeat(joystick);
    return points;
  }

  int open_later_life() {
    const int points = repeat(kNoop);
    return points + press_opening();
  }

  /// One step's frames, or fewer if the game ends or runs out of time.
  int repeat(int joystick) {
    const int extra_frames = config_.frame_skip_max - config_.frame_skip;
    int left = config_.frame_skip + (extra_frames > 0 ? random_.below(extra_frames + 1) : 0);
    int points = 0;
    bool has_earlier_screen = false;
    while (left-- > 0 && !emulator_->game_over() && !out_of_time()) {
      points += run_frame(joystick);
      if (left == 1 && config_.frame_pooling == FramePooling::kMax) {
        shrinker_.set_screen(1, emulator_->screen());
        has_earlier_screen = true;
      }
    }
    look(has_earlier_screen);
    return points;
  }

  int run_frame(int joystick) {
    if (!random_.chance(config_.sticky_actions)) held_joystick_ = joystick;
    if (watched_) earlier_screen_.assign(emulator_->screen().begin(), emulator_->screen().end());
    ++frames_;
    return emulator_->run_frame(held_joystick_);
  }

  void look(bool has_earlier_screen) {
    shrinker_.set_screen(0, emulator_->screen());
    if (config_.frame_pooling == FramePooling::kMax && !has_earlier_screen) {
      shrinker_.set_screen(1, emulator_->screen());
    }
    shrinker_.write_frame(pixels_);
  }

  void show(Frame frame) const {
    std::copy(pixels_.begin(), pixels_.end(), frame.pixels.begin());
    for (size_t i = 0; i < frame.allowed.size(); ++i) {
      frame.allowed[i] = !must_fire_ || actions_[i] == kFire ? 1 : 0;
    }
  }

  std::unique_ptr<Emulator> emulator_;
  Config config_;
  FrameShrinker shrinker_;
  std::vector<int> actions_;
  std::vector<int> opening_presses_;
  bool forces_fire_ = false;

  Random random_;
  int64_t frames_ = 0;
  int32_t lives_ = 0;
  int32_t held_joystick_ = kNoop;
  int32_t unreported_points_ = 0;
  bool between_lives_ = false;
  bool must_fire_ = false;
  std::array<uint8_t, kFrameSide * kFrameSide> pixels_{};

  // These serve only `draw`.
  bool watched_ = false;
  std::vector<uint8_t> earlier_screen_;
};

}  // namespace

std::unique_ptr<Env> make_atari_env(std::unique_ptr<Emulator> emulator, const Config& config,
                                    uint64_t seed) {
  if (config.frame_skip < 1) throw UsageError("frame_skip must be at least 1");
  return std::make_unique<AtariEnv>(std::move(emulator), config, seed);
}

}  // namespace qrush::atari
