#include "report/aggregates.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/random.h"

namespace qrush {
namespace {

constexpr double kShareInEachTail = 0.025;

std::vector<double> means_of_games(const GameScores& scores) {
  std::vector<double> means;
  for (const std::vector<double>& runs : scores) means.push_back(mean(runs));
  return means;
}

/// A run's share of all, if each game has the same.
double share_of_run(const GameScores& scores, const std::vector<double>& runs_of_game) {
  return 1.0 / static_cast<double>(scores.size() * runs_of_game.size());
}

/// Between the two nearest of the `sorted`, as NumPy's percentile.
double quantile(const std::vector<double>& sorted, double share) {
  const double place = share * static_cast<double>(sorted.size() - 1);
  const auto below = static_cast<size_t>(place);
  return std::lerp(sorted[below], sorted[below + 1], place - std::floor(place));
}

double share_of_wins(const std::vector<double>& ours, const std::vector<double>& theirs) {
  double wins = 0;
  for (const double our : ours) {
    for (const double their : theirs) wins += our > their ? 1 : our == their ? 0.5 : 0;
  }
  return wins / static_cast<double>(ours.size() * theirs.size());
}

}  // namespace

double aggregate_iqm(const GameScores& scores) {
  std::vector<std::pair<double, double>> scores_and_shares;
  for (const std::vector<double>& runs : scores) {
    for (const double score : runs)
      scores_and_shares.emplace_back(score, share_of_run(scores, runs));
  }
  std::ranges::sort(scores_and_shares);
  // A quarter of the runs, rounded down, is left out at each end.
  const auto count = static_cast<double>(scores_and_shares.size());
  const double cut = std::floor(count / 4) / count;
  double sum = 0;
  for (double below = 0; const auto& [score, share] : scores_and_shares) {
    sum += score * (std::clamp(below + share, cut, 1 - cut) - std::clamp(below, cut, 1 - cut));
    below += share;
  }
  return sum / (1 - 2 * cut);
}

double aggregate_median(const GameScores& scores) { return median(means_of_games(scores)); }

double aggregate_mean(const GameScores& scores) { return mean(means_of_games(scores)); }

double optimality_gap(const GameScores& scores) {
  double gap = 0;
  for (const std::vector<double>& runs : scores) {
    for (const double score : runs) gap += std::max(1 - score, 0.0) * share_of_run(scores, runs);
  }
  return gap;
}

std::vector<double> performance_profile(const GameScores& scores,
                                        std::span<const double> thresholds) {
  // Each run is counted at the highest threshold that it passes, and then at all below that.
  std::vector<double> shares(thresholds.size());
  for (const std::vector<double>& runs : scores) {
    for (const double score : runs) {
      const size_t passed = std::ranges::lower_bound(thresholds, score) - thresholds.begin();
      if (passed > 0) shares[passed - 1] += share_of_run(scores, runs);
    }
  }
  std::partial_sum(shares.rbegin(), shares.rend(), shares.rbegin());
  return shares;
}

std::vector<Estimate> stratified_bootstrap(const GameScores& scores, const Statistics& statistics,
                                           int resamples) {
  std::vector<Estimate> estimates;
  for (const double value : statistics(scores)) estimates.push_back({value, NAN, NAN});
  if (std::ranges::any_of(scores, [](auto& runs) { return runs.size() < 2; })) return estimates;

  Random random(0);
  GameScores drawn = scores;
  std::vector<std::vector<double>> values(estimates.size());
  for (int resample = 0; resample < resamples; ++resample) {
    for (size_t game = 0; game < scores.size(); ++game) {
      for (double& score : drawn[game]) score = scores[game][random.below(scores[game].size())];
    }
    for (size_t place = 0; const double value : statistics(drawn)) values[place++].push_back(value);
  }
  for (size_t place = 0; place < values.size(); ++place) {
    std::ranges::sort(values[place]);
    estimates[place].low = quantile(values[place], kShareInEachTail);
    estimates[place].high = quantile(values[place], 1 - kShareInEachTail);
  }
  return estimates;
}

Estimate probability_of_improvement(const GameScores& first, const GameScores& second,
                                    int resamples) {
  // As strata of their own, the two arms' runs are drawn independently.
  GameScores both = first;
  both.append_range(second);
  const auto probability = [games = first.size()](const GameScores& scores) {
    double sum = 0;
    for (size_t game = 0; game < games; ++game)
      sum += share_of_wins(scores[game], scores[games + game]);
    return std::vector{sum / static_cast<double>(games)};
  };
  return stratified_bootstrap(both, probability, resamples)[0];
}

}  // namespace qrush
