#include "report/run_progress.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "io/file.h"
#include "io/run_files.h"
#include "qrush/error.h"

namespace qrush {
namespace {

constexpr size_t kScoredGames = 100;
constexpr double kMostScoredSteps = 250'000;
constexpr size_t kMaxSummaryBytes = 1 << 20;

/// Gives the count of games that the run has saved.
int64_t read_summary(const std::filesystem::path& file, RunProgress& run) {
  if (std::error_code ignored; !exists(file, ignored)) return 0;
  const std::string text = read_file(file, kMaxSummaryBytes);
  auto summary = nlohmann::json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (!summary.is_object() || !summary["episodes"].is_number_unsigned() ||
      !summary["outcome"].is_string()) {
    throw Error(formatted("{} is {}; delete it, or let `qrush resume` write it again",
                          file.string(), text.empty() ? "empty" : "damaged"));
  }
  run.outcome = summary["outcome"];
  if (summary["steps"].is_number()) run.steps = summary["steps"];
  if (summary["seconds"].is_number()) run.seconds = summary["seconds"];
  return summary["episodes"];
}

}  // namespace

std::span<const LogRow> RunProgress::games_of_last_steps() const {
  const auto end = static_cast<double>(steps);
  const double begin = end - std::min(end / 4, kMostScoredSteps);
  const auto step = [](const LogRow& game) { return game[kStep]; };
  return {std::ranges::upper_bound(games, begin, {}, step), games.end()};
}

RunProgress read_progress(const std::filesystem::path& directory) {
  RunProgress run;
  const int64_t saved_games = read_summary(directory / kSummaryFile, run);
  const std::filesystem::path log = directory / kEpisodesFile;
  if (std::error_code ignored; saved_games == 0 && !exists(log, ignored)) return run;
  for (const auto& game : read_episode_log(log, saved_games).games) {
    LogRow& row = run.games.emplace_back(game.row);
    // The log has zero for a game during which nothing was learned.
    if (row[kMeanLoss] == 0) row[kMeanLoss] = NAN;
    run.steps = std::max<int64_t>(run.steps, std::llround(row[kStep]));
    run.seconds = std::max(run.seconds, row[kSeconds]);
  }
  if (std::ssize(run.games) > saved_games) run.outcome = "running";
  return run;
}

std::span<const LogRow> last_games(std::span<const LogRow> games) {
  return games.last(std::min(games.size(), kScoredGames));
}

double mean_score(std::span<const LogRow> games) {
  double sum = 0;
  for (const LogRow& game : games) sum += game[kScore];
  return sum / static_cast<double>(games.size());
}

}  // namespace qrush
