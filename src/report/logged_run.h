#pragma once

#include <array>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "qrush/report.h"
#include "report/curves.h"

namespace qrush {

/// Something that a run logs as it goes. They sort in the order of a report's charts.
struct Measure {
  enum class Kind { kScore, kEvaluation, kMeanMaxQ, kLength, kLoss, kUsers };

  Kind kind = Kind::kScore;
  /// As metrics.csv has it, for kUsers.
  std::string name{};

  auto operator<=>(const Measure&) const = default;
};

enum Axis { kBySteps, kByTime, kAxisCount };

/// What a report needs of one run's directory.
struct LoggedRun {
  std::filesystem::path directory;
  /// Every setting, as TOML, but text without its quotes.
  std::map<std::string, std::string> settings{};
  /// As in summary.json, or "running" if the log has gone on since.
  std::string outcome{};
  int64_t games = 0;
  int64_t steps = 0;
  double seconds = 0;
  /// NaN if the run has none of the kind that was asked for.
  double score = NAN;
  std::map<Measure, std::array<Curve, kAxisCount>> curves{};

  const std::string& env() const { return settings.at("env"); }
  /// Empty if the run has not logged `measure`.
  const Curve& curve(const Measure& measure, Axis axis) const;
};

/// Reads the runs in and below `directories`, each once. Throws UsageError if one has none.
std::vector<LoggedRun> read_runs(const std::vector<std::filesystem::path>& directories,
                                 const ReportOptions& options);

/// The mean score of the last 100 games, up to the first that ended at or after `step`.
std::optional<double> score_at(const std::filesystem::path& directory, int64_t step);

}  // namespace qrush
