#pragma once

#include <cstdint>
#include <span>

#include "base/random.h"
#include "qrush/env.h"
#include "qrush/picture.h"

namespace qrush {

/// What the state-vector environments share: a random stream, a time limit and their saving.
/// A subclass supplies the rules and the picture.
class TimedEnv : public Env, public Drawable {
 public:
  EnvSpec spec() const final { return spec_; }
  void reset(Frame frame) final;
  StepResult step(int action, Frame frame) final;
  bool persistent() const final { return true; }
  void persist(Archive& archive) final;

 protected:
  TimedEnv(EnvSpec spec, int max_steps, uint64_t seed);

  /// Draws the first state of an episode.
  virtual void begin(Random& random) = 0;
  /// Moves to the next state, and gives the reward and whether that state ends the episode.
  virtual StepResult advance(int action, Random& random) = 0;
  virtual void observe(std::span<float> values) const = 0;
  virtual void persist_state(Archive& archive) = 0;

 private:
  EnvSpec spec_;
  int32_t max_steps_;
  int32_t steps_ = 0;
  Random random_;
};

}  // namespace qrush
