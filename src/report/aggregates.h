#pragma once

#include <functional>
#include <span>
#include <vector>

#include "report/statistics.h"

// Statistics over games and seeds, as Agarwal et al. 2021 and their library rliable define them.
// Where games have unequal numbers of runs, which rliable does not allow, each game weighs the
// same.

namespace qrush {

/// For each game, the scores of its runs, of which there is at least one.
using GameScores = std::vector<std::vector<double>>;

/// The mean of the middle half of all runs.
double aggregate_iqm(const GameScores& scores);
/// These two are of the games' means.
double aggregate_median(const GameScores& scores);
double aggregate_mean(const GameScores& scores);
/// How far the runs fall short of a score of one, on average.
double optimality_gap(const GameScores& scores);

/// For each of the ascending `thresholds`, the share of runs that score more.
std::vector<double> performance_profile(const GameScores& scores,
                                        std::span<const double> thresholds);

using Statistics = std::function<std::vector<double>(const GameScores&)>;

/// Each of `statistics`, with its 95% percentile interval over `resamples`, each of which draws
/// every game's runs anew. If a game has only one run, the intervals are NaN.
std::vector<Estimate> stratified_bootstrap(const GameScores& scores, const Statistics& statistics,
                                           int resamples);

/// The chance that a run of `first` beats one of `second` on a random game. A tie counts as half.
Estimate probability_of_improvement(const GameScores& first, const GameScores& second,
                                    int resamples);

}  // namespace qrush
