#pragma once

#include <span>
#include <vector>

namespace qrush {

/// NaN if there are no values.
double mean(std::span<const double> values);
double median(std::vector<double> values);

/// A statistic of some runs' scores, and its 95% confidence interval.
struct Estimate {
  double value = 0;
  double low = 0;
  double high = 0;
};

/// The interquartile mean, which leaves out the lowest and the highest quarter, rounded down, of
/// `scores`. They must not be empty. The same scores, in any order, give the same interval.
Estimate estimate(std::vector<double> scores);

}  // namespace qrush
