#pragma once

#include <vector>

#include "agent/agent.h"
#include "agent/rollout.h"
#include "agent/scaling.h"
#include "objective/actor_critic.h"

namespace qrush {

/// Asynchronous advantage actor-critic (Mnih et al. 2016), with its updates in a fixed order.
class A3c final : public Agent {
 public:
  A3c(Config config, EnvGroup& envs, ThreadPool& pool, const Device& device);

  std::span<const GameRecord> advance(int64_t step_limit) override;

  bool between_rounds() const override { return steps() == round_start_; }
  bool owes_updates() const override { return false; }
  int64_t steps() const override { return rollout_.steps(); }
  int64_t updates() const override { return updates_; }
  double epsilon() const override { return 0; }
  Weights weights() const override { return scaling_.model(); }
  void start_from(const Weights& model, bool trained_head) override {
    scaling_.start_from(model, trained_head);
  }
  const PlayLog* play() const override { return rollout_.play(); }
  Config& config() override { return config_; }
  void persist(Sections& sections) override;

 private:
  void choose_actions();
  void update(int worker);
  std::span<const float> predict();

  Config config_;
  const EnvSpec spec_;
  const Architecture architecture_;
  const ActorCriticLoss loss_;
  const int round_steps_;

  /// Holds just the last round, and sums its rewards.
  Replay round_;
  std::unique_ptr<Network> shared_;
  /// The workers take their copies at the same moment, so one network stands for all of them.
  std::unique_ptr<Network> copy_;
  Scaling scaling_{config_, spec_, architecture_, round_, *shared_, copy_.get()};
  std::unique_ptr<Pass> acting_;
  std::unique_ptr<Trainer> trainer_;
  Rollout rollout_;
  Random exploration_{config_.seed, Stream::kExploration};
  int64_t round_start_ = 0;
  int64_t updates_ = 0;

  // Working memory, kept so that the loop allocates nothing.
  std::vector<int> workers_;
  std::vector<float> probabilities_;
  std::vector<int64_t> transitions_;
  Batch batch_;
  std::vector<const uint8_t*> observations_;
  /// For each step, the place among `observations_` of the state that its return ends in.
  std::vector<size_t> final_states_;
  std::vector<float> slopes_;
};

}  // namespace qrush
