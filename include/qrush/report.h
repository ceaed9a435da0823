#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

namespace qrush {

/// What stands for a run in a report's tables and aggregates.
enum class RunScore {
  /// The mean of its last 100 training games.
  kLastGames,
  /// The mean of those that ended in its last 250,000 steps, or in its last quarter if that is
  /// less.
  kLastSteps,
  kLastEvaluation,
};

/// From "games", "steps" or "evaluation". Throws UsageError.
RunScore run_score_named(std::string_view name);

struct ReportOptions {
  /// It must end in .html, and is replaced only once the new page is whole.
  std::filesystem::path file = "report.html";
  /// Each point of a curve is the mean of at least this many games, once there are so many.
  int window_games = 100;
  RunScore score = RunScore::kLastGames;

  /// Where each figure goes as SVG, and its numbers as CSV: report-figures for report.html.
  std::filesystem::path figures_directory() const;
};

/// Writes one self-contained page that compares the runs in and below `directories`, finished or
/// not, and its figures. Returns the number of runs. Throws UsageError if a directory holds none.
int write_report(const std::vector<std::filesystem::path>& directories,
                 const ReportOptions& options = {});

}  // namespace qrush
