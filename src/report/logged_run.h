#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "report/curves.h"

namespace qrush {

/// What a report needs of one run's directory.
struct LoggedRun {
  std::filesystem::path directory;
  /// Every setting, as TOML, but text without its quotes.
  std::map<std::string, std::string> settings{};
  /// As in summary.json, or "running" if the log has gone on since.
  std::string outcome = "running";
  int64_t games = 0;
  /// The mean of the last 100 games, if there are any.
  std::optional<LogRow> latest{};
  /// For each of kAxes.
  std::map<LogColumn, std::vector<LogRow>> curves{{kStep, {}}, {kSeconds, {}}};
};

/// Reads the runs in and below `directories`, each once. Throws UsageError if one has none.
std::vector<LoggedRun> read_runs(const std::vector<std::filesystem::path>& directories,
                                 int window_games);

/// The mean score of the last 100 games, up to the first that ended at or after `step`.
std::optional<double> score_at(const std::filesystem::path& directory, int64_t step);

}  // namespace qrush
