#pragma once

#include "number_array.h"
#include "qrush/env.h"

namespace qrush {

/// What a statistics wrapper has counted, from a qrush._statistics.Tally.
struct Tally {
  explicit Tally(nb::handle numbers);

  int64_t games;
  double last_score;
  /// Of the game in progress.
  int64_t length;
  double score;
};

/// Gives the steps of one environment the score that its statistics wrapper sees. The wrappers
/// around that one may change rewards, end an episode at each lost life, or cut a game off.
class GameScore {
 public:
  /// After a reset that began a game.
  void begin(const Tally& tally);

  /// Comes first for each step, which then scores nothing.
  void count(StepResult& step);

  /// Lets `step` score all that the wrapper has seen since it was last read. Returns whether it has
  /// seen the game end.
  bool settle(StepResult& step, const Tally& tally);

  /// For an episode whose end the wrapper may not have seen, only the reset that follows shows
  /// whether the game goes on. `step` is the episode's last.
  void settle_after_reset(StepResult& step, const Tally& tally);

 private:
  int64_t games_ = 0;
  /// The wrapper has counted at least this many steps of the game.
  int64_t length_ = 0;
  double settled_score_ = 0;
  double unsettled_rewards_ = 0;
};

}  // namespace qrush
