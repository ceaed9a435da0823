#pragma once

#include "io/directory.h"
#include "io/episode_log.h"
#include "io/tensorboard.h"
#include "qrush/train.h"
#include "train/training.h"

namespace qrush {

/// A run's curves: episodes.csv, and the same for TensorBoard.
class RunLog {
 public:
  /// Keeps the logs as far as `training` has come, and drops what a run that was killed wrote after
  /// its checkpoint. A log that has gone missing is begun again. Throws Error, with nothing
  /// changed, if episodes.csv cannot be read.
  RunLog(const Directory& directory, const Training& training);

  void add(const Episode& episode, double mean_score_100);
  void add_evaluation(int64_t step, double mean_score);

  void flush();

  /// Puts both logs safely on disk, and returns the `event_bytes` to go on from.
  uint64_t sync();

 private:
  /// Without its games.
  EpisodeLog layout_;
  File episodes_;
  EventWriter events_;
};

}  // namespace qrush
