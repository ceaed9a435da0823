#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "io/episode_log.h"

namespace qrush {

/// How far a run has come, by its summary and its log.
struct RunProgress {
  /// As in summary.json, or "running" if the log has gone on since.
  std::string outcome = "running";
  int64_t steps = 0;
  double seconds = 0;
  std::vector<LogRow> games{};

  /// Those that ended in the last quarter of the run, and within 250,000 steps of its end.
  std::span<const LogRow> games_of_last_steps() const;
};

/// A run that has written nothing yet has no progress. Throws Error for a damaged file.
RunProgress read_progress(const std::filesystem::path& directory);

/// The last 100, or all if there are fewer.
std::span<const LogRow> last_games(std::span<const LogRow> games);

/// NaN if there are no games.
double mean_score(std::span<const LogRow> games);

}  // namespace qrush
