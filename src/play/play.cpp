// The games are those of `evaluate`. It is handed an environment that shows each step on its way to
// the real one, so that what is watched is what is scored.

#include "qrush/play.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <unordered_set>

#include "base/text.h"
#include "env/frame_stack.h"
#include "play/dashboard.h"
#include "play/screen.h"
#include "policy/env_source.h"

namespace qrush {
namespace {

// Browsers slow down a GIF that is faster.
constexpr double kMostPicturesPerSecond = 50;
// Players cope badly with a video that is slower.
constexpr double kLeastPicturesPerSecond = 5;
constexpr double kEndingSeconds = 1;
constexpr int64_t kUsualPatienceSteps = 300;
// A game that goes in circles is given the time in which this many random actions are expected.
constexpr double kChancesToGetFree = 30;

struct WindowClosed {};

bool gives_probabilities(const Policy& policy) {
  return policy.config().algorithm == Algorithm::kA3c;
}

/// Counts of steps with no gain and no new frame.
struct Patience {
  double steps_shown = INFINITY;
  double steps_played = INFINITY;
};

Patience patience_of(const Policy& policy, const PlayOptions& options) {
  const auto steps = static_cast<double>(options.patience_steps.value_or(kUsualPatienceSteps));
  if (steps == 0) return {};
  const double epsilon = options.epsilon.value_or(policy.config().eval_epsilon);
  const bool waits_for_chance = !options.patience_steps && epsilon > 0;
  return {steps, steps + (waits_for_chance ? kChancesToGetFree / epsilon : 0)};
}

/// What outlasts any one environment.
struct Show {
  Policy& policy;
  const PlayOptions& options;
  Dashboard dashboard;
  Patience patience = patience_of(policy, options);
  std::optional<Screen> screen{};
  std::vector<PlayedGame> games{};
};

class WatchedEnv final : public Env {
 public:
  WatchedEnv(Show& show, EnvFactory factory, uint64_t seed)
      : show_(show), factory_(std::move(factory)), seed_(seed), spec_(show.policy.spec()) {
    make_inner();
    const double natural = drawable_ != nullptr ? drawable_->steps_per_second() : 15;
    if (!(natural >= 0.1 && natural <= 1e4)) {
      throw UsageError(formatted("an environment cannot be shown at {} steps a second", natural));
    }
    const double pace = natural * show.options.speed;
    steps_per_picture_ = static_cast<int>(std::ceil(pace / kMostPicturesPerSecond));
    pictures_per_step_ = static_cast<int>(std::ceil(kLeastPicturesPerSecond / pace));
    pictures_per_second_ = pace * pictures_per_step_ / steps_per_picture_;
  }

  EnvSpec spec() const override { return inner_->spec(); }

  void reset(Frame frame) override {
    // An environment cannot be restarted in mid-game, so it is made anew.
    if (abandoned_) make_inner();
    if (!in_game_) {
      show_.games.emplace_back();
      seen_frames_.clear();
      idle_steps_ = 0;
    }
    in_game_ = true;
    inner_->reset(frame);
    stack_.begin_episode(bytes_of(frame));
    remember(frame);
  }

  StepResult step(int action, Frame frame) override {
    PlayedGame& game = show_.games.back();
    const int64_t shown_steps = game.length - show_.options.from_step;
    if (shown_steps >= 0 && !in_circles() && shown_steps % steps_per_picture_ == 0) {
      present(action, pictures_per_step_);
    }

    StepResult result = inner_->step(action, frame);
    stack_.push(bytes_of(frame));
    const bool novel = remember(frame);
    game.score += result.score.value_or(result.reward);
    game.length += 1;
    idle_steps_ = novel || result.reward > 0 ? 0 : idle_steps_ + 1;

    if (!result.episode_over() || result.game_continues) {
      const bool may_go_on = static_cast<double>(idle_steps_) < show_.patience.steps_played;
      if (may_go_on && game.length < show_.options.to_step) return result;
      game.ending = in_circles() ? Ending::kStuck : Ending::kCutOff;
      abandoned_ = result.truncated = true;
      result.game_continues = false;
    } else if (in_circles() && !result.terminated) {
      game.ending = Ending::kStuck;
    }
    in_game_ = false;
    present(std::nullopt, static_cast<int>(std::ceil(kEndingSeconds * pictures_per_second_)));
    return result;
  }

 private:
  bool in_circles() const { return static_cast<double>(idle_steps_) >= show_.patience.steps_shown; }

  void make_inner() {
    inner_.reset();  // The factory may have only one environment to lend.
    inner_ = factory_(seed_ + show_.games.size());
    drawable_ = dynamic_cast<Drawable*>(inner_.get());
    abandoned_ = false;
  }

  // An image's floats lie right behind it.
  std::span<const uint8_t> bytes_of(Frame frame) const {
    if (!frame.pixels.empty()) return {frame.pixels.data(), spec_.frame_bytes()};
    return {reinterpret_cast<const uint8_t*>(frame.values.data()), frame.values.size_bytes()};
  }

  /// Keeps the frame's mask, and says whether this game had not shown the frame before.
  bool remember(Frame frame) {
    const std::span<const uint8_t> bytes = bytes_of(frame);
    const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    allowed_.assign(frame.allowed.begin(), frame.allowed.end());
    return seen_frames_.insert(std::hash<std::string_view>()(text)).second;
  }

  std::vector<float> action_values(std::span<const uint8_t> observation) const {
    Policy& policy = show_.policy;
    std::vector<float> values =
        spec_.kind == EnvSpec::Kind::kImage
            ? policy.q_values(observation)
            : policy.q_values(std::span(reinterpret_cast<const float*>(observation.data()),
                                        observation.size() / sizeof(float)));
    for (float& value : values) {
      if (!gives_probabilities(policy)) value /= static_cast<float>(policy.config().reward_scale);
      if (std::isfinite(value)) continue;
      throw Error(
          formatted("the network's output at step {} is not finite", show_.games.back().length));
    }
    return values;
  }

  void present(std::optional<int> action, int times) {
    PlayedGame& game = show_.games.back();
    std::string caption = formatted("step {}", game.length);
    if (show_.options.episodes > 1) caption = formatted("game {}, {}", show_.games.size(), caption);
    if (!action) caption += formatted(": {}", ending_name(game.ending));

    Picture scene;
    if (drawable_ != nullptr) scene = action ? drawable_->draw_taking(*action) : drawable_->draw();
    if (std::min(scene.width, scene.height) < 0 ||
        scene.rgb.size() != size_t{3} * scene.width * scene.height) {
      throw UsageError(formatted("a picture of {}x{} pixels cannot have {} bytes", scene.width,
                                 scene.height, scene.rgb.size()));
    }
    const std::vector<uint8_t> observation = stack_.joined();
    const std::vector<float> values = action_values(observation);
    const Picture picture = show_.dashboard.draw(
        {std::move(scene), observation, values, allowed_, action, game.score, caption});
    for (int i = 0; i < times; ++i) {
      if (show_.options.on_picture) show_.options.on_picture(picture);
      if (!show_.screen || show_.screen->show(picture, pictures_per_second_)) continue;
      if (action) game.ending = Ending::kWindowClosed;
      throw WindowClosed{};
    }
  }

  Show& show_;
  EnvFactory factory_;
  uint64_t seed_;
  EnvSpec spec_;
  std::unique_ptr<Env> inner_;
  Drawable* drawable_ = nullptr;

  int steps_per_picture_ = 1;
  int pictures_per_step_ = 1;
  double pictures_per_second_ = 0;

  bool in_game_ = false;
  bool abandoned_ = false;
  FrameStack stack_{spec_, spec_.frame_bytes()};
  std::vector<uint8_t> allowed_;
  std::unordered_set<size_t> seen_frames_;
  int64_t idle_steps_ = 0;
};

void require_sound(const PlayOptions& options) {
  if (!(options.speed >= 0.01 && options.speed <= 1000)) {
    throw UsageError(formatted("speed must be from 0.01 to 1000, not {}", options.speed));
  }
  if (options.from_step < 0 || options.from_step >= options.to_step) {
    throw UsageError(formatted("there is nothing to show from step {} to step {}",
                               options.from_step, options.to_step));
  }
  if (options.patience_steps.value_or(0) < 0) throw UsageError("patience must not be negative");
}

}  // namespace

std::string_view ending_name(Ending ending) {
  constexpr std::array kNames{"game over", "cut off", "stuck", "window closed"};
  return kNames.at(static_cast<size_t>(ending));
}

std::vector<PlayedGame> play(Policy& policy, const PlayOptions& options) {
  require_sound(options);
  const EnvFactory factory = env_source(policy.config(), options.env).single;
  const std::string& name = policy.config().env;
  const std::string title = formatted("{} after {} steps", name, policy.trained_steps());
  Show show{policy, options,
            Dashboard(policy.spec(), title, gives_probabilities(policy) ? "probability" : "Q",
                      options.show_input)};
  const std::function<void()> poll = options.poll ? options.poll : [] {};
  if (!options.video.empty() || !options.on_picture) {
    show.screen.emplace(options.video, "qrush: " + name, poll);
  }
  const auto watched = [&](uint64_t seed) {
    return std::make_unique<WatchedEnv>(show, factory, seed);
  };
  try {
    evaluate(policy, {.episodes = options.episodes,
                      .seed = options.seed,
                      .epsilon = options.epsilon,
                      .max_episode_steps = INT64_MAX,
                      .env = watched,
                      .concurrent_games = 1,
                      .poll = poll});
  } catch (const WindowClosed&) {  // NOLINT(bugprone-empty-catch)
    // If the program failed instead, `finish` says why.
  }
  if (show.screen) show.screen->finish();
  return std::move(show.games);
}

}  // namespace qrush
