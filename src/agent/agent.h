#pragma once

#include <cstdint>
#include <exception>
#include <memory>
#include <span>

#include "base/thread_pool.h"
#include "device/network.h"
#include "env/env_group.h"
#include "nn/weights.h"
#include "qrush/config.h"
#include "replay/play_log.h"

namespace qrush {

/// One whole game, as the log shows it.
struct GameRecord {
  /// The run's step count when the game ended.
  int64_t step = 0;
  double score = 0;
  int64_t length = 0;
  double epsilon = 0;
  /// Over the game's first step and its greedy steps, at which the network is consulted. In A3C,
  /// the mean over all steps of the likeliest action's probability.
  double mean_max_q = 0;
  /// Over the updates made during the game; zero if there were none.
  double mean_loss = 0;
};

/// An environment that is not persistent threw `cause` in a step. The agent can still be saved,
/// since it is restored with fresh episodes anyway.
struct EnvFailure {
  std::exception_ptr cause;
  /// The games that had ended earlier in the round.
  std::span<const GameRecord> ended;
};

/// A learning algorithm, as the training driver sees it.
class Agent {
 public:
  virtual ~Agent() = default;

  /// Plays and learns for one round of a few steps, never past `step_limit`, and returns the games
  /// that ended. Where the limits fall changes no result. Throws Error, naming the step, at a
  /// reward, observation or loss that is not finite; the agent must not be saved after that.
  virtual std::span<const GameRecord> advance(int64_t step_limit) = 0;

  /// False while a round is under way.
  virtual bool between_rounds() const = 0;

  /// True while a round has been played but has not had all of its updates. Many of them take
  /// several calls of `advance`, which then takes no step.
  virtual bool owes_updates() const = 0;

  virtual int64_t steps() const = 0;
  virtual int64_t updates() const = 0;
  virtual double epsilon() const = 0;
  /// As a model has them: see nn/input_scaling.h.
  virtual Weights weights() const = 0;

  /// Puts a model's weights in place of its initial ones, before its first step.
  virtual void start_from(const Weights& model, bool trained_head) = 0;

  /// Every step so far if `record_play` is on, and else null.
  virtual const PlayLog* play() const = 0;

  /// Its own copy of the settings. Those of its schedules may be changed between rounds.
  virtual Config& config() = 0;

  /// Saves or restores everything, the environments included, between calls of `advance`.
  virtual void persist(Sections& sections) = 0;
};

/// The algorithm that `config` names, on the device that it names. `envs` and `pool` outlive it.
/// Throws UsageError if the network does not suit the environment, the run cannot fit in memory
/// or the device cannot be used, and Error if the device computes wrongly. `dataset` is the one
/// that `config` names, unless the agent is about to be restored.
std::unique_ptr<Agent> make_agent(const Config& config, EnvGroup& envs, ThreadPool& pool,
                                  const PlayLog* dataset = nullptr);

/// One that plays, on a given device, unchecked.
std::unique_ptr<Agent> make_agent(const Config& config, EnvGroup& envs, ThreadPool& pool,
                                  const Device& device);

}  // namespace qrush
