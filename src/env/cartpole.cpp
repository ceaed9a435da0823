#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "env/classic.h"
#include "env/scenes.h"
#include "env/timed_env.h"

namespace qrush {
namespace {

/// Quantities are in SI units. The pole's angle is from upright, positive to the right.
class CartPole final : public TimedEnv {
 public:
  explicit CartPole(uint64_t seed)
      : TimedEnv({.channels = 4, .action_names = {"LEFT", "RIGHT"}}, kMaxSteps, seed) {}

 private:
  static constexpr int kMaxSteps = 500;
  static constexpr double kStepSeconds = 0.02;
  static constexpr double kGravity = 9.8;
  static constexpr double kPushForce = 10;
  static constexpr double kPoleMass = 0.1;
  static constexpr double kTotalMass = 1 + kPoleMass;
  static constexpr double kPoleHalfLength = 0.5;
  static constexpr double kMaxPosition = 2.4;
  static constexpr double kMaxAngle = 12 * std::numbers::pi / 180;

  void begin(Random& random) override {
    for (double& value : state_) value = random.uniform(-0.05, 0.05);
  }

  StepResult advance(int action, Random& /*random*/) override {
    auto& [position, velocity, angle, spin] = state_;
    const double sine = std::sin(angle);
    const double cosine = std::cos(angle);
    constexpr double kPoleMoment = kPoleMass * kPoleHalfLength;

    // The push and the pole's centrifugal pull accelerate the whole; the pole's fall pushes back.
    const double push = action == 0 ? -kPushForce : kPushForce;
    const double drive = (push + kPoleMoment * (spin * spin) * sine) / kTotalMass;
    const double effective_length =
        kPoleHalfLength * (4.0 / 3 - kPoleMass * (cosine * cosine) / kTotalMass);
    const double angular_acceleration = (kGravity * sine - cosine * drive) / effective_length;
    const double acceleration = drive - kPoleMoment * angular_acceleration * cosine / kTotalMass;

    // Euler's method: positions move with the old velocities.
    position += kStepSeconds * velocity;
    velocity += kStepSeconds * acceleration;
    angle += kStepSeconds * spin;
    spin += kStepSeconds * angular_acceleration;

    const bool failed = std::abs(position) > kMaxPosition || std::abs(angle) > kMaxAngle;
    return {.reward = 1, .terminated = failed};
  }

  void observe(std::span<float> values) const override {
    std::ranges::copy(state_, values.begin());
  }

  Picture draw() override { return cartpole_scene(state_[0], state_[2], kMaxPosition); }
  double steps_per_second() const override { return 1 / kStepSeconds; }

  void persist_state(Archive& archive) override {
    constexpr double kUnreachable = 100;
    archive(state_);
    for (double value : state_) Archive::require(std::abs(value) < kUnreachable, "CartPole state");
  }

  /// The cart's position and velocity, then the pole's angle and angular velocity.
  std::array<double, 4> state_{};
};

}  // namespace

std::unique_ptr<Env> make_cartpole(const Config& /*config*/, uint64_t seed) {
  return std::make_unique<CartPole>(seed);
}

}  // namespace qrush
