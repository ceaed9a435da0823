#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "env/classic.h"
#include "env/scenes.h"
#include "env/timed_env.h"

namespace qrush {
namespace {

/// Two equal links of 1 kg and 1 m. The shoulder's angle is from hanging straight down, and the
/// elbow's is from the line of the upper link.
class Acrobot final : public TimedEnv {
 public:
  explicit Acrobot(uint64_t seed)
      : TimedEnv({.channels = 6, .action_names = {"CLOCKWISE", "NOOP", "ANTICLOCKWISE"}}, kMaxSteps,
                 seed) {}

 private:
  /// The shoulder's and the elbow's angle, then their angular velocities.
  using State = std::array<double, 4>;

  static constexpr int kMaxSteps = 500;
  static constexpr double kStepSeconds = 0.2;
  static constexpr double kGravity = 9.8;
  /// From a link's joint to its centre of mass.
  static constexpr double kCentre = 0.5;
  /// A link's moment of inertia about its joint.
  static constexpr double kLinkInertia = 1 + kCentre * kCentre;
  static constexpr double kPi = std::numbers::pi;
  static constexpr State kLimits = {kPi, kPi, 4 * kPi, 9 * kPi};

  /// The time derivative of `state`, from the double pendulum's equations of motion:
  ///     [shoulder_inertia  coupling    ] [shoulder'']   [shoulder_torque]
  ///     [coupling          kLinkInertia] [elbow''   ] = [elbow_torque   ]
  static State rate_of_change(const State& state, double motor_torque) {
    const auto [shoulder, elbow, shoulder_spin, elbow_spin] = state;
    const double reach = kCentre * std::cos(elbow);
    const double offset = kCentre * std::sin(elbow);
    const double shoulder_inertia = 2 * kLinkInertia + 1 + 2 * reach;
    const double coupling = kLinkInertia + reach;

    const double lower_weight_torque = -kCentre * kGravity * std::sin(shoulder + elbow);
    const double shoulder_torque = lower_weight_torque -
                                   (1 + kCentre) * kGravity * std::sin(shoulder) +
                                   offset * elbow_spin * (elbow_spin + 2 * shoulder_spin);
    const double elbow_torque =
        lower_weight_torque + motor_torque - offset * shoulder_spin * shoulder_spin;

    const double determinant = shoulder_inertia * kLinkInertia - coupling * coupling;
    return {shoulder_spin, elbow_spin,
            (kLinkInertia * shoulder_torque - coupling * elbow_torque) / determinant,
            (shoulder_inertia * elbow_torque - coupling * shoulder_torque) / determinant};
  }

  static State moved(State state, const State& rate, double seconds) {
    for (size_t i = 0; i < state.size(); ++i) state[i] += seconds * rate[i];
    return state;
  }

  void begin(Random& random) override {
    // Gymnasium's first state has single precision.
    for (double& value : state_) value = static_cast<float>(random.uniform(-0.1, 0.1));
  }

  StepResult advance(int action, Random& /*random*/) override {
    // One fourth-order Runge-Kutta step.
    const double torque = action - 1;
    const State k1 = rate_of_change(state_, torque);
    const State k2 = rate_of_change(moved(state_, k1, kStepSeconds / 2), torque);
    const State k3 = rate_of_change(moved(state_, k2, kStepSeconds / 2), torque);
    const State k4 = rate_of_change(moved(state_, k3, kStepSeconds), torque);
    for (size_t i = 0; i < state_.size(); ++i) {
      state_[i] += kStepSeconds / 6 * (k1[i] + 2 * k2[i] + 2 * k3[i] + k4[i]);
    }
    for (int angle : {0, 1}) state_[angle] = std::remainder(state_[angle], 2 * kPi);
    for (int spin : {2, 3}) state_[spin] = std::clamp(state_[spin], -kLimits[spin], kLimits[spin]);

    const double tip_height = -std::cos(state_[0]) - std::cos(state_[0] + state_[1]);
    const bool swung_up = tip_height > 1;
    return {.reward = swung_up ? 0.0 : -1.0, .terminated = swung_up};
  }

  void observe(std::span<float> values) const override {
    const auto [shoulder, elbow, shoulder_spin, elbow_spin] = state_;
    std::ranges::copy(std::array{std::cos(shoulder), std::sin(shoulder), std::cos(elbow),
                                 std::sin(elbow), shoulder_spin, elbow_spin},
                      values.begin());
  }

  Picture draw() override { return acrobot_scene(state_[0], state_[1]); }
  double steps_per_second() const override { return 15; }

  void persist_state(Archive& archive) override {
    archive(state_);
    for (size_t i = 0; i < state_.size(); ++i) {
      Archive::require(std::abs(state_[i]) <= kLimits[i], "Acrobot state");
    }
  }

  State state_{};
};

}  // namespace

std::unique_ptr<Env> make_acrobot(const Config& /*config*/, uint64_t seed) {
  return std::make_unique<Acrobot>(seed);
}

}  // namespace qrush
