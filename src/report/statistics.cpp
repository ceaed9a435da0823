#include "report/statistics.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <mutex>
#include <numeric>

#include "base/random.h"
#include "qrush/error.h"

namespace qrush {
namespace {

constexpr double kConfidence = 0.95;
constexpr size_t kSimulatedScores = 1'000'000;
constexpr size_t kLeastSimulatedArms = 20'000;

struct TrimmedMean {
  double value = 0;
  double standard_error = 0;
};

// The error is Yuen's (1974): the scores that are left out count as the nearest one that is kept.
TrimmedMean interquartile_mean(std::vector<double>& scores) {
  std::ranges::sort(scores);
  const auto cut = std::ssize(scores) / 4;
  const auto kept = static_cast<double>(std::ssize(scores) - 2 * cut);
  const double iqm = mean({scores.begin() + cut, scores.end() - cut});

  std::fill_n(scores.begin(), cut, scores[cut]);
  std::fill_n(scores.rbegin(), cut, scores.rbegin()[cut]);
  const double centre = mean(scores);
  double squares = 0;
  for (const double score : scores) squares += (score - centre) * (score - centre);
  return {iqm, kept > 1 ? std::sqrt(squares / (kept * (kept - 1))) : 0};
}

// Student's t would do for two or three runs, but once scores are left out it is too small.
double simulated_errors_to_cover(size_t runs) {
  Random random(0);
  std::vector<double> scores(runs);
  std::vector<double> misses(std::max(kSimulatedScores / runs, kLeastSimulatedArms));
  for (double& miss : misses) {
    for (double& score : scores) score = random.normal();
    const auto [iqm, error] = interquartile_mean(scores);
    miss = std::abs(iqm) / error;
  }
  const auto quantile =
      misses.begin() + std::lround(kConfidence * static_cast<double>(misses.size()));
  std::ranges::nth_element(misses, quantile);
  return *quantile;
}

/// How many standard errors reach the true value with kConfidence, if scores are normal.
double errors_to_cover(size_t runs) {
  static std::mutex mutex;
  static std::map<size_t, double> known{{1, 0}};
  const std::scoped_lock lock(mutex);
  if (!known.contains(runs)) known[runs] = simulated_errors_to_cover(runs);
  return known[runs];
}

}  // namespace

double mean(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

double median(std::vector<double> values) {
  if (values.empty()) return NAN;
  std::ranges::sort(values);
  return std::midpoint(values[(values.size() - 1) / 2], values[values.size() / 2]);
}

Estimate estimate(std::vector<double> scores) {
  if (scores.empty()) throw UsageError("there are no scores to take the mean of");
  const auto [iqm, error] = interquartile_mean(scores);
  const double reach = error * errors_to_cover(scores.size());
  return {iqm, iqm - reach, iqm + reach};
}

}  // namespace qrush
