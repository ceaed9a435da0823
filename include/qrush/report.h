#pragma once

#include <filesystem>
#include <vector>

namespace qrush {

struct ReportOptions {
  /// It must end in .html, and is replaced only once the new page is whole.
  std::filesystem::path file = "report.html";
  /// Each point of a curve is the mean of at least this many games, once there are so many.
  int window_games = 100;
};

/// Writes one self-contained page that compares the runs in and below `directories`, finished or
/// not, and returns their number. Throws UsageError if one of them holds no run.
int write_report(const std::vector<std::filesystem::path>& directories,
                 const ReportOptions& options = {});

}  // namespace qrush
