#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "io/file.h"

namespace qrush {

enum LogColumn {
  kEpisode,
  kStep,
  kSeconds,
  kScore,
  kLength,
  kEpsilon,
  kMeanMaxQ,
  kMeanLoss,
  kLogColumnCount
};
inline constexpr std::array<std::string_view, kLogColumnCount> kLogColumnNames = {
    "episode", "step", "seconds", "score", "length", "epsilon", "mean_max_q", "mean_loss"};

/// One game. A number that the log lacks is NaN.
using LogRow = std::array<double, kLogColumnCount>;

/// An episodes.csv, however a spreadsheet may have saved it.
struct EpisodeLog {
  struct Game {
    LogRow row;
    /// Its cells in `added_columns`.
    std::vector<std::string> added_cells{};
  };

  /// The names of the user's own columns.
  std::vector<std::string> added_columns;
  /// In order of their steps.
  std::vector<Game> games;

  /// As a run writes them, with the user's columns last.
  std::string header_line() const;
  std::string line(const Game& game) const;
};

/// The log so far. A last line with no end may still be being written, so it counts only if it is
/// among the run's `saved_games`. Throws Error, with the row, for anything but numbers.
EpisodeLog read_episode_log(const FilePath& file, int64_t saved_games);

/// The log as of a checkpoint that has `games` and `steps`. What follows them may be damaged.
EpisodeLog read_episode_log_until(const FilePath& file, int64_t games, int64_t steps);

}  // namespace qrush
