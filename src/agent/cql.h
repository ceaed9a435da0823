#pragma once

#include "agent/dqn.h"
#include "replay/play_log.h"

namespace qrush {

/// Conservative Q-learning (Kumar et al. 2020) from a data set. It never plays, so its environments
/// only have a spec, and each of its steps is one update. Nor has it games: the records that
/// `advance` returns hold just the mean loss of a stretch of updates.
class Cql final : public Dqn {
 public:
  using Dqn::Dqn;

  /// Fills the replay, whose capacity must be at least the data set's size.
  void store(const PlayLog& dataset);

 private:
  static constexpr int kUpdatesPerRecord = 200;

  void run_round() override;
  void take_head_start() override;
  void act(int64_t until_step) override { rollout_.count_steps_until(until_step); }
};

/// Stands for one environment of `spec`, where none is to be stepped.
std::unique_ptr<EnvGroup> idle_env_group(const EnvSpec& spec);

}  // namespace qrush
