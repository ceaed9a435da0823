#pragma once

#include "io/tensorboard.h"
#include "qrush/train.h"
#include "train/run_directory.h"

namespace qrush {

/// A run's curves: episodes.csv, and the same for TensorBoard.
class RunLog {
 public:
  /// Keeps the first `episodes` rows and the first `event_bytes` of events, and drops what a run
  /// that was killed wrote after its checkpoint. A log that has gone missing is begun again.
  RunLog(const RunDirectory& directory, int64_t episodes, uint64_t event_bytes);

  void add(const Episode& episode, double mean_score_100);
  void add_evaluation(int64_t step, double mean_score);

  void flush();

  /// Puts both logs safely on disk, and returns the `event_bytes` to go on from.
  uint64_t sync();

 private:
  File episodes_;
  EventWriter events_;
};

}  // namespace qrush
