#pragma once

#include <span>
#include <vector>

#include "io/episode_log.h"

namespace qrush {

/// What a report draws, and against what.
inline constexpr std::array kMeasures{kScore, kLength, kMeanMaxQ, kMeanLoss};
inline constexpr std::array kAxes{kStep, kSeconds};

/// The mean of each measure over `games`, leaving out those that lack it. The axes are the last's.
LogRow mean_of(std::span<const LogRow> games);

/// At most a few hundred rows that stand for `games`: for each stretch of `axis` in which a game
/// ended, the mean over that stretch, or over the last `window` games if those are more.
std::vector<LogRow> smoothed_curve(std::span<const LogRow> games, LogColumn axis, int window);

}  // namespace qrush
