#include "report/curves.h"

#include <algorithm>
#include <cmath>

namespace qrush {

LogRow mean_of(std::span<const LogRow> games) {
  LogRow mean = games.back();
  for (const LogColumn column : kMeasures) {
    double sum = 0;
    double count = 0;
    for (const LogRow& game : games) {
      if (std::isnan(game[column])) continue;
      sum += game[column];
      count += 1;
    }
    mean[column] = count > 0 ? sum / count : NAN;
  }
  return mean;
}

std::vector<LogRow> smoothed_curve(std::span<const LogRow> games, LogColumn axis, int window) {
  constexpr double kStretches = 250;
  const auto stretch_of = [&](size_t game) {
    return std::ceil(games[game][axis] / games.back()[axis] * kStretches);
  };
  std::vector<LogRow> curve;
  size_t begin = 0;
  for (size_t end = 1; end <= games.size(); ++end) {
    if (end < games.size() && !(stretch_of(end) > stretch_of(begin))) continue;
    const size_t count = std::min(end, std::max<size_t>(window, end - begin));
    curve.push_back(mean_of(games.subspan(end - count, count)));
    begin = end;
  }
  return curve;
}

}  // namespace qrush
