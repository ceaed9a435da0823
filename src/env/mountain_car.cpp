#include <algorithm>
#include <cmath>

#include "env/classic.h"
#include "env/scenes.h"
#include "env/timed_env.h"

namespace qrush {
namespace {

/// The road's height follows sin(3 * position). The unit of time is one step.
class MountainCar final : public TimedEnv {
 public:
  explicit MountainCar(uint64_t seed)
      : TimedEnv({.channels = 2, .action_names = {"LEFT", "NOOP", "RIGHT"}}, kMaxSteps, seed) {}

 private:
  static constexpr int kMaxSteps = 200;
  static constexpr double kLeftWall = -1.2;
  static constexpr double kFlag = 0.5;
  static constexpr double kRightEnd = 0.6;
  static constexpr double kMaxSpeed = 0.07;
  static constexpr double kEngine = 0.001;
  static constexpr double kGravity = 0.0025;

  void begin(Random& random) override {
    position_ = random.uniform(-0.6, -0.4);
    velocity_ = 0;
  }

  StepResult advance(int action, Random& /*random*/) override {
    const double acceleration = (action - 1) * kEngine - kGravity * std::cos(3 * position_);
    velocity_ = std::clamp(velocity_ + acceleration, -kMaxSpeed, kMaxSpeed);
    position_ = std::clamp(position_ + velocity_, kLeftWall, kRightEnd);
    if (position_ == kLeftWall) velocity_ = std::max(velocity_, 0.0);
    return {.reward = -1, .terminated = position_ >= kFlag && velocity_ >= 0};
  }

  void observe(std::span<float> values) const override {
    values[0] = static_cast<float>(position_);
    values[1] = static_cast<float>(velocity_);
  }

  Picture draw() override { return mountain_car_scene(position_, kLeftWall, kRightEnd, kFlag); }

  void persist_state(Archive& archive) override {
    archive(position_, velocity_);
    Archive::require(position_ >= kLeftWall && position_ <= kRightEnd, "car position");
    Archive::require(std::abs(velocity_) <= kMaxSpeed, "car velocity");
  }

  double position_ = 0;
  double velocity_ = 0;
};

}  // namespace

std::unique_ptr<Env> make_mountain_car(const Config& /*config*/, uint64_t seed) {
  return std::make_unique<MountainCar>(seed);
}

}  // namespace qrush
