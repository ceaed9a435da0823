// Teaches a helicopter to hover: an environment and a reward of your own.
//
//     helicopter DIRECTORY [STEPS]

#include <qrush/policy.h>
#include <qrush/train.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <iostream>
#include <random>

namespace {

/// A simple helicopter in gusty air. Tilting it pushes it sideways.
class Helicopter final : public qrush::Env {
 public:
  explicit Helicopter(uint64_t seed) : random_(seed) {}

  qrush::EnvSpec spec() const override {
    return {.channels = kStateSize,
            .action_names = {"hold", "climb", "sink", "roll left", "roll right", "pitch up",
                             "pitch down", "yaw left", "yaw right"}};
  }

  void reset(qrush::Frame frame) override {
    for (float& value : state_) value = 0.2F * noise();
    steps_ = 0;
    std::ranges::copy(state_, frame.values.begin());
  }

  qrush::StepResult step(int action, qrush::Frame frame) override {
    // After "hold", the actions come in pairs that push one rate up or down.
    constexpr std::array kControlled{kVelocity + 2, kSpin + 0, kSpin + 1, kSpin + 2};
    if (action > 0) state_[kControlled[(action - 1) / 2]] += action % 2 == 1 ? 0.25F : -0.25F;

    state_[kVelocity + 0] += kStepSeconds * 4 * std::sin(state_[kAngle + 1]);
    state_[kVelocity + 1] -= kStepSeconds * 4 * std::sin(state_[kAngle + 0]);
    for (int axis = 0; axis < 3; ++axis) {
      state_[kVelocity + axis] = 0.95F * state_[kVelocity + axis] + 0.03F * noise();
      state_[kSpin + axis] = 0.8F * state_[kSpin + axis] + 0.03F * noise();
      state_[kPosition + axis] += kStepSeconds * state_[kVelocity + axis];
      state_[kAngle + axis] += kStepSeconds * state_[kSpin + axis];
    }
    std::ranges::copy(state_, frame.values.begin());

    // The reward is yours to design. This one pays up to 1 a step for staying level, on the spot.
    const double distance = length(kPosition);
    const double tilt = length(kAngle);
    return {.reward = 1 - 0.3 * distance - 0.3 * tilt,
            .terminated = distance > 2 || tilt > 1,
            .truncated = ++steps_ == kEpisodeSteps};
  }

 private:
  // Where each three of the twelve numbers begin.
  static constexpr int kPosition = 0, kAngle = 3, kVelocity = 6, kSpin = 9, kStateSize = 12;
  static constexpr float kStepSeconds = 0.1F;
  static constexpr int kEpisodeSteps = 200;

  float noise() { return std::uniform_real_distribution<float>(-1, 1)(random_); }
  double length(int first) const {
    return std::hypot(state_[first], state_[first + 1], state_[first + 2]);
  }

  std::mt19937_64 random_;
  std::array<float, kStateSize> state_{};
  int steps_ = 0;
};

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 2) throw qrush::UsageError("usage: helicopter DIRECTORY [STEPS]");
  const qrush::EnvFactory make = [](uint64_t seed) { return std::make_unique<Helicopter>(seed); };

  const qrush::Config config = qrush::make_config({
      .env = "helicopter",
      .overrides = {{"steps", argc > 2 ? argv[2] : "100k"}, {"gamma", "0.95"}},
      .allow_custom_env = true,
  });
  const qrush::RunStatus run = qrush::train(config, {.directory = argv[1], .env = make});

  qrush::Policy policy(run.directory);
  const qrush::Evaluation games = qrush::evaluate(policy, {.episodes = 20, .env = make});
  std::cout << "mean score " << games.mean() << " of at most 200\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
