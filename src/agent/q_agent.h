#pragma once

#include <chrono>

#include "agent/agent.h"
#include "agent/explorer.h"
#include "agent/rollout.h"
#include "agent/scaling.h"
#include "device/q_pass.h"

namespace qrush {

/// The parts of an agent that learns Q, put together, saved and restored, and the rounds that it
/// advances in. What is done in a round is in dqn.cpp.
class QAgent : public Agent {
 public:
  QAgent(Config config, EnvGroup& envs, ThreadPool& pool, const Device& device);
  QAgent(Config config, EnvGroup& envs, ThreadPool& pool)
      : QAgent(std::move(config), envs, pool, cpu_device(pool)) {}

  std::span<const GameRecord> advance(int64_t step_limit) final;

  bool between_rounds() const final { return steps() == round_start_; }
  bool owes_updates() const final { return steps() == round_end(); }
  int64_t steps() const final { return rollout_.steps(); }
  int64_t updates() const final { return updates_; }
  double epsilon() const final;
  Weights weights() const final { return scaling_.model(); }
  void start_from(const Weights& model, bool trained_head) final {
    scaling_.start_from(model, trained_head);
  }
  const PlayLog* play() const final { return rollout_.play(); }
  Config& config() final { return config_; }
  void persist(Sections& sections) final;

  int64_t target_copies() const { return target_copies_; }

 protected:
  /// Plays to the round's end and learns what is due. After a pause it is called again.
  virtual void run_round() = 0;
  /// Plays a part of the round.
  virtual void act(int64_t until_step) = 0;
  /// Begins the round's first update, before its play.
  virtual void take_head_start() = 0;

  /// The step at which the present round ends: when training is next due, or sooner.
  virtual int64_t round_end() const;
  virtual int64_t updates_in_round() const;
  /// What a subclass needs to go on after a pause among a round's updates.
  virtual void persist_pause(Archive& /*archive*/) {}

  /// How many times training falls due in this round.
  int64_t trainings_due() const;

  /// False once the round has had its updates, and after so many that the caller deserves a turn.
  bool update_is_due();
  bool round_has_its_updates() const { return round_updates_ == updates_in_round(); }

  /// Counts an update, and gives its learning rate.
  double count_update();

  /// Fits the scaling to all that has been stored.
  void rescale();

  /// Gives noisy networks the noise that belongs to this round and update. It follows from those
  /// counts alone, so a resumed run draws it again.
  void draw_noise();

  Config config_;
  const Architecture architecture_;
  const UpdateRule rule_;
  Replay replay_;
  std::unique_ptr<Network> online_;
  /// Null where nothing bootstraps from it.
  std::unique_ptr<Network> target_;
  Scaling scaling_{config_, rule_.spec, architecture_, replay_, *online_, target_.get()};
  Rollout rollout_;
  QPass q_of_{*online_, rule_.spec, rule_.form, rule_.objective};
  std::unique_ptr<Learner> learner_;

  Random exploration_{config_.seed, Stream::kExploration};
  Random sampler_{config_.seed, Stream::kSampler};
  Explorer explorer_{config_, rule_.spec, rollout_.size(), replay_, exploration_};
  int64_t round_start_ = 0;
  int64_t round_updates_ = 0;
  bool episode_ended_in_round_ = false;
  int64_t target_copies_ = 0;

 private:
  void complete_round();
  void draw_online_noise();
  void record_update(float loss, std::span<const float> errors);
  int64_t noise_number() const { return 2 * (round_start_ + updates_); }

  int64_t updates_ = 0;
  int64_t online_noise_number_ = -1;
  int64_t updates_in_call_ = 0;
  std::chrono::steady_clock::time_point pause_time_;
};

}  // namespace qrush
