#pragma once

#include <functional>
#include <vector>

#include "agent/agent.h"
#include "agent/q_network.h"
#include "agent/rollout.h"
#include "agent/target_network.h"

namespace qrush {

/// The parts of an agent that learns Q from a replay, put together, saved and restored.
/// What is done with them is in dqn.cpp.
class QLearner : public Agent {
 public:
  QLearner(Config config, EnvGroup& envs, ThreadPool& pool, const Device& device);
  QLearner(Config config, EnvGroup& envs, ThreadPool& pool)
      : QLearner(std::move(config), envs, pool, cpu_device(pool)) {}

  bool between_rounds() const override { return steps() == round_start_; }
  int64_t steps() const override { return rollout_.steps(); }
  int64_t updates() const override { return updates_; }
  double epsilon() const override;
  Weights weights() const override { return online_.device->weights(); }
  void persist(Archive& archive) override;

  int64_t target_copies() const { return target_copies_; }

 protected:
  /// The step at which the present round ends: when training is next due, or sooner.
  int64_t round_end() const;

  /// How many times training falls due in the round that ends at `end`.
  int64_t trainings_due(int64_t end) const;

  /// Gives a noisy network the noise that belongs to this round and update. It follows from those
  /// counts alone, so a resumed run draws it again.
  void refresh_online_noise();
  void refresh_target_noise();

  /// Takes note of an update that has been made.
  void record_update(float loss, std::span<const float> errors);

  /// Hands an update on `batch_` to a device that has a queue. `meanwhile` may be empty.
  void queue_update(const std::function<void()>& meanwhile);

  /// Records the queued updates that the next action depends on. Only play shows their losses in
  /// the log, so it makes no difference how long before play this comes.
  void finish_updates();

  /// Runs two things that do not depend on each other, at the same time if that pays.
  template <class First, class Second>
  void together(const First& first, const Second& second) {
    pool_.apart(worth_overlapping_, first, second);
  }

  const Config config_;
  ThreadPool& pool_;
  Replay replay_;
  QNetwork online_;
  TargetNetwork target_;
  Rollout rollout_;

  /// Three uses of the online network, each with its own working memory.
  QPass acting_{online_};
  QPass choosing_next_{online_};
  QTrainer trainer_{online_, config_};
  std::unique_ptr<UpdateQueue> queue_ = trainer_.make_update_queue(config_, target_.network());
  Batch batch_;

  Random exploration_{config_.seed, Stream::kExploration};
  Random sampler_{config_.seed, Stream::kSampler};
  int64_t round_start_ = 0;
  int64_t updates_ = 0;
  int64_t target_copies_ = 0;

 private:
  int64_t noise_number() const { return 2 * (round_start_ + updates_); }

  bool worth_overlapping_;
  int64_t online_noise_number_ = -1;
};

}  // namespace qrush
