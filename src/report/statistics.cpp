#include "report/statistics.h"

#include <algorithm>
#include <numeric>

#include "base/random.h"
#include "qrush/error.h"

namespace qrush {
namespace {

constexpr size_t kResamples = 10'000;
constexpr size_t kResamplesInEachTail = kResamples / 40;

double interquartile_mean(std::vector<double>& scores) {
  std::ranges::sort(scores);
  const auto cut = std::ssize(scores) / 4;
  return std::accumulate(scores.begin() + cut, scores.end() - cut, 0.0) /
         static_cast<double>(std::ssize(scores) - 2 * cut);
}

}  // namespace

Estimate estimate(std::vector<double> scores) {
  if (scores.empty()) throw UsageError("there are no scores to take the mean of");
  const double iqm = interquartile_mean(scores);
  Random random(0);
  std::vector<double> resample(scores.size());
  std::vector<double> means(kResamples);
  for (double& mean : means) {
    for (double& score : resample) score = scores[random.below(scores.size())];
    mean = interquartile_mean(resample);
  }
  std::ranges::sort(means);
  return {iqm, means[kResamplesInEachTail], means[kResamples - 1 - kResamplesInEachTail]};
}

}  // namespace qrush
