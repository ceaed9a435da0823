#include "suite_table.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "base/text.h"
#include "report/run_progress.h"
#include "report/statistics.h"

namespace qrush {
namespace {

std::string tenths(double value) { return std::isnan(value) ? "-" : formatted("{:.1f}", value); }

std::string score_columns(const std::string& game, std::string_view seed, double score) {
  const std::optional<ScoreRange> human = human_range(game);
  return formatted("{:<18}{:>6}{:>11}{:>12}", game, seed, tenths(score),
                   tenths(human ? 100 * human->normalised(score) : NAN));
}

std::string_view why_no_index(const SuitePlan& plan) {
  const auto runs = plan.seeds | std::views::join;
  if (!std::ranges::all_of(runs, &SuiteRun::complete)) return "some runs are unfinished";
  const auto is_known = [](const SuiteRun& run) { return human_range(run.config.env).has_value(); };
  return std::ranges::all_of(runs, is_known) ? "some runs ended no game in their last steps"
                                             : "only 57 games have a human's score";
}

}  // namespace

std::string suite_table(const SuitePlan& plan) {
  std::string text = formatted("{:<18}{:>6}{:>11}{:>12}{:>8}{:>11}{:>9}\n", "game", "seed", "score",
                               "% of human", "games", "steps", "seconds");
  // NaN stands for a score that is not final, and so keeps it out of every mean and index.
  std::vector<std::vector<double>> of_seeds(plan.seeds.size());
  std::vector<double> means;
  for (size_t game = 0; game < plan.set.games.size(); ++game) {
    std::vector<double> of_game;
    for (auto [runs, of_seed] : std::views::zip(plan.seeds, of_seeds)) {
      const SuiteRun& run = runs[game];
      const RunProgress progress = read_progress(run.directory);
      const std::span<const LogRow> games = progress.games_of_last_steps();
      const double score = mean_score(games);
      text += formatted("{}{:>8}{:>11}{:>9}{}\n",
                        score_columns(run.config.env, std::to_string(run.config.seed), score),
                        games.size(), progress.steps, tenths(progress.seconds),
                        run.complete ? "" : "  unfinished");
      of_game.push_back(run.complete ? score : NAN);
      of_seed.push_back(of_game.back());
    }
    means.push_back(mean(of_game));
    if (of_game.size() > 1) {
      text += score_columns(plan.seeds[0][game].config.env, "mean", means.back()) + '\n';
    }
  }

  const double index = plan.set.index(means);
  text +=
      formatted("\n{}: {}", plan.set.weights.empty() ? "median % of human" : plan.set.name,
                std::isnan(index) ? formatted("none, as {}", why_no_index(plan)) : tenths(index));
  if (of_seeds.size() > 1) {
    const auto index_text = [&](const auto& scores) { return tenths(plan.set.index(scores)); };
    text += formatted(" (by seed: {})", join(of_seeds | std::views::transform(index_text), ", "));
  }
  return text + '\n';
}

}  // namespace qrush
