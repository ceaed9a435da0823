#pragma once

#include <utility>

#include "base/random.h"
#include "qrush/env.h"

namespace qrush {

/// Shows random frames of any shape and pays random rewards, for checks and benchmarks.
class NoiseEnv final : public Env {
 public:
  NoiseEnv(EnvSpec spec, uint64_t seed, double mean_episode_steps = 10)
      : spec_(std::move(spec)), random_(seed), chance_of_ending_(1 / mean_episode_steps) {}

  EnvSpec spec() const override { return spec_; }

  void reset(Frame frame) override {
    for (uint8_t& pixel : frame.pixels) pixel = static_cast<uint8_t>(random_.bits());
    for (float& value : frame.values) value = static_cast<float>(random_.uniform(-1, 1));
    for (uint8_t& allowed : frame.allowed) allowed = random_.below(2);
    if (!frame.allowed.empty()) frame.allowed[random_.below(frame.allowed.size())] = 1;
  }

  StepResult step(int /*action*/, Frame frame) override {
    reset(frame);
    return {random_.uniform(-1, 1), random_.chance(chance_of_ending_)};
  }

  bool persistent() const override { return true; }
  void persist(Archive& archive) override { archive(random_); }

 private:
  EnvSpec spec_;
  Random random_;
  double chance_of_ending_;
};

}  // namespace qrush
