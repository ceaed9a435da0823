#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <string_view>
#include <vector>

namespace qrush {

/// The columns of episodes.csv that a report draws: first the axes, then the measures.
enum LogColumn { kStep, kSeconds, kScore, kLength, kMeanMaxQ, kMeanLoss, kLogColumnCount };
inline constexpr std::array<std::string_view, kLogColumnCount> kLogColumnNames = {
    "step", "seconds", "score", "length", "mean_max_q", "mean_loss"};
inline constexpr int kAxisCount = kScore;

/// One game. A measure that the log lacks is NaN.
using LogRow = std::array<double, kLogColumnCount>;

/// The games of an episodes.csv in order of their steps, however a spreadsheet may have saved it.
/// A last line with no end may still be being written, so it counts only if the run is known to
/// have `saved_games` that include it. Throws Error, with the row, for anything but numbers.
std::vector<LogRow> read_episode_log(const std::filesystem::path& file, int64_t saved_games);

}  // namespace qrush
