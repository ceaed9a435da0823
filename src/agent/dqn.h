#pragma once

#include <functional>
#include <vector>

#include "agent/q_learner.h"

namespace qrush {

/// Deep Q-learning (Mnih et al. 2015).
class Dqn : public QLearner {
 public:
  using QLearner::QLearner;

  std::span<const GameRecord> advance(int64_t step_limit) final;

 protected:
  /// Plays up to step `end`, and learns what falls due by then.
  virtual void run_round(int64_t end);

  void play(int64_t until_step);

  /// Moves Q toward its targets on `batch_`. `meanwhile`, if given, runs before the weights change.
  void update(const std::function<void()>& meanwhile = {});

 private:
  void choose_actions();
  void sample();
  void compute_targets();
  float compute_loss(std::span<const float> predictions);

  // Working memory, kept so that the loop allocates nothing.
  std::vector<int> consulted_;
  std::vector<bool> explores_;
  std::vector<float> targets_;
  std::vector<float> slopes_;
  std::vector<float> errors_;
};

}  // namespace qrush
