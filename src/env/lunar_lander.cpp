#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <optional>
#include <vector>

#include "env/classic.h"
#include "env/lander_world.h"
#include "env/scenes.h"
#include "env/timed_env.h"

namespace qrush {
namespace {

/// The engines, the wind and the score. The rigid bodies are LanderWorld's.
class LunarLander final : public TimedEnv {
 public:
  LunarLander(const Config& config, uint64_t seed)
      : TimedEnv({.channels = 8, .action_names = {"NOOP", "LEFT", "MAIN", "RIGHT"}}, kMaxSteps,
                 seed),
        gravity_(config.lander_gravity),
        windy_(config.lander_wind),
        wind_power_(config.lander_wind_power),
        turbulence_power_(config.lander_turbulence_power) {
    actions_.reserve(kMaxSteps);
  }

 private:
  enum Action : uint8_t { kNoop, kLeft, kMain, kRight };

  static constexpr int kMaxSteps = 1000;
  static constexpr double kPixelsPerMetre = LanderWorld::kPixelsPerMetre;
  static constexpr std::array kFuelCost = {0.0, 0.03, 0.3, 0.03};
  static constexpr double kLandingReward = 100;
  static constexpr double kCrashReward = -100;

  void begin(Random& random) override {
    episode_start_ = random;
    actions_.clear();
    launch(random);
  }

  StepResult advance(int action, Random& random) override {
    actions_.push_back(static_cast<Action>(action));
    const double merit_before = merit();
    fly(actions_.back(), random);

    // Box2D puts a body to sleep when it has been still for half a second.
    if (!world_->hull().IsAwake()) return {.reward = kLandingReward, .terminated = true};
    const bool off_screen = std::abs(readings()[0]) >= 1;
    if (world_->hull_touched_ground() || off_screen) {
      return {.reward = kCrashReward, .terminated = true};
    }
    return {.reward = merit() - merit_before - kFuelCost[action]};
  }

  void observe(std::span<float> values) const override {
    std::ranges::copy(readings(), values.begin());
  }

  Picture draw() override { return draw_taking(kNoop); }
  Picture draw_taking(int action) override {
    constexpr std::array<Point, 4> kExhaust = {{{0, 0}, {1, 0}, {0, -1}, {-1, 0}}};
    LanderView view = world_->view();
    view.exhaust = kExhaust.at(action);
    return lander_scene(view);
  }
  double steps_per_second() const override { return LanderWorld::kStepsPerSecond; }

  // Box2D cannot save its contact lists and solver caches, so the episode is flown again.
  void persist_state(Archive& archive) override {
    archive(episode_start_, actions_);
    if (!archive.loading()) return;
    Archive::require(actions_.size() <= kMaxSteps, "count of lander actions");
    Random random = episode_start_;
    launch(random);
    for (Action action : actions_) {
      Archive::require(action <= kRight, "lander action");
      fly(action, random);
    }
  }

  void launch(Random& random) {
    world_.emplace(gravity_, random);
    if (windy_) {
      constexpr int kMaxPhase = 9999;
      wind_phase_ = random.below(2 * kMaxPhase) - kMaxPhase;
      turbulence_phase_ = random.below(2 * kMaxPhase) - kMaxPhase;
    }
    fly(kNoop, random);
  }

  void fly(Action action, Random& random) {
    if (windy_ && !world_->leg_on_ground(0) && !world_->leg_on_ground(1)) blow();
    fire(action, random);
    world_->step();
  }

  /// Between -1 and 1. The two periods have an irrational ratio, so the weather never repeats.
  static double gust(int phase) {
    return std::tanh(std::sin(0.02 * phase) + std::sin(std::numbers::pi * 0.01 * phase));
  }

  void blow() {
    b2Body& hull = world_->hull();
    hull.ApplyForceToCenter(LanderWorld::vector(gust(wind_phase_++) * wind_power_, 0), true);
    hull.ApplyTorque(static_cast<float>(gust(turbulence_phase_++) * turbulence_power_), true);
  }

  // An engine's impulse is proportional to its nozzle's offset, which shakes at random. The side
  // engines act higher up the hull, by 17 pixels in x but 14 in y: Gymnasium's lander does so too.
  void fire(Action action, Random& random) {
    const double shake_along = random.uniform(-1, 1) / kPixelsPerMetre;
    const double shake_across = random.uniform(-1, 1) / kPixelsPerMetre;
    if (action == kNoop) return;

    b2Body& hull = world_->hull();
    const double sine = std::sin(double{hull.GetAngle()});
    const double cosine = std::cos(double{hull.GetAngle()});
    const auto thrust = [&](double power, double down, double across, double shift_x,
                            double shift_y) {
      const double nozzle_x = sine * down - cosine * across;
      const double nozzle_y = -cosine * down - sine * across;
      const b2Vec2 origin = hull.GetPosition();
      hull.ApplyLinearImpulse(
          LanderWorld::vector(-nozzle_x * power, -nozzle_y * power),
          LanderWorld::vector(origin.x + nozzle_x + shift_x, origin.y + nozzle_y + shift_y), true);
    };
    if (action == kMain) {
      thrust(13, 4 / kPixelsPerMetre + 2 * shake_along, shake_across, 0, 0);
    } else {
      const double across = (action == kLeft ? -12 : 12) / kPixelsPerMetre + 3 * shake_across;
      thrust(0.6, shake_along, across, -sine * 17 / kPixelsPerMetre, cosine * 14 / kPixelsPerMetre);
    }
  }

  /// The position from the pad, the velocity, the tilt, its rate, and whether each leg is down,
  /// each scaled to about one.
  std::array<double, 8> readings() const {
    constexpr double kHalfWidth = LanderWorld::kWidth / 2;
    constexpr double kHalfHeight = LanderWorld::kHeight / 2;
    constexpr double kRestingHeight = LanderWorld::kPadHeight + LanderWorld::kLegDrop;
    const b2Body& hull = world_->hull();
    return {(hull.GetPosition().x - kHalfWidth) / kHalfWidth,
            (hull.GetPosition().y - kRestingHeight) / kHalfHeight,
            hull.GetLinearVelocity().x * kHalfWidth / LanderWorld::kStepsPerSecond,
            hull.GetLinearVelocity().y * kHalfHeight / LanderWorld::kStepsPerSecond,
            hull.GetAngle(),
            hull.GetAngularVelocity() * 20.0 / LanderWorld::kStepsPerSecond,
            world_->leg_on_ground(0) ? 1.0 : 0.0,
            world_->leg_on_ground(1) ? 1.0 : 0.0};
  }

  /// How near the lander is to standing still and upright on the pad. Each step is paid the gain.
  double merit() const {
    const auto [x, y, velocity_x, velocity_y, tilt, spin, first_leg, second_leg] = readings();
    const double distance = std::sqrt(x * x + y * y);
    const double speed = std::sqrt(velocity_x * velocity_x + velocity_y * velocity_y);
    return -100 * (distance + speed + std::abs(tilt)) + 10 * (first_leg + second_leg);
  }

  double gravity_;
  bool windy_;
  double wind_power_;
  double turbulence_power_;

  // These two determine the rest.
  Random episode_start_;
  std::vector<Action> actions_;

  std::optional<LanderWorld> world_;
  int wind_phase_ = 0;
  int turbulence_phase_ = 0;
};

}  // namespace

std::unique_ptr<Env> make_lunar_lander(const Config& config, uint64_t seed) {
  // Box2D's collision search never ends once a position is not a number.
  for (double force :
       {config.lander_gravity, config.lander_wind_power, config.lander_turbulence_power}) {
    const bool moderate = std::abs(force) <= 1000;
    if (!moderate) throw UsageError("the lander's gravity and wind must be within 1000 of zero");
  }
  return std::make_unique<LunarLander>(config, seed);
}

}  // namespace qrush
