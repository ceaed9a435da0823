#pragma once

#include <optional>

#include "io/directory.h"
#include "io/episode_log.h"
#include "io/metric_log.h"
#include "io/tensorboard.h"
#include "qrush/train.h"
#include "train/training.h"

namespace qrush {

/// A run's curves: episodes.csv, metrics.csv, and the same for TensorBoard.
class RunLog {
 public:
  /// Keeps the logs as far as `training` has come, and drops what a run that was killed wrote after
  /// its checkpoint. A log that has gone missing is begun again. Throws Error, with nothing
  /// changed, if episodes.csv cannot be read.
  RunLog(const Directory& directory, const Training& training);

  void add(const Episode& episode, double mean_score_100);
  void add_evaluation(int64_t step, double mean_score);
  /// Throws UsageError for a name that cannot be a curve's, and Error if metrics.csv is there but
  /// is no such log.
  void add_metric(const Metric& metric);

  void flush();

  /// Puts the logs safely on disk, and returns the `event_bytes` to go on from.
  uint64_t sync();

 private:
  void open_metrics();

  const Directory& directory_;
  int64_t first_step_;
  /// Without its games.
  EpisodeLog layout_;
  File episodes_;
  EventWriter events_;
  /// A run that logs no metric has no such file.
  std::optional<File> metrics_;
};

}  // namespace qrush
