#pragma once

#include <cmath>
#include <span>
#include <vector>

namespace qrush {

/// Points in order of x. Where y is NaN there is a gap.
struct Curve {
  std::vector<double> x{};
  std::vector<double> y{};

  /// Between the two nearest points; NaN before the first and after the last.
  double at(double place) const;
};

/// At most a few hundred points that stand for `curve`: for each stretch of x that has any, the
/// mean over that stretch, or over the last `window` points if those are more.
Curve smoothed(const Curve& curve, int window);

/// A point of a line that stands for several runs.
struct BandPoint {
  double x = 0;
  double y = 0;
  /// NaN where there is no band.
  double low = NAN;
  double high = NAN;
  int runs = 1;
  /// Some runs ended well before here, so it stands for the rest.
  bool some_ended = false;
};

/// The mean, the lowest and the highest of `curves`.
std::vector<BandPoint> band_of(std::span<const Curve> curves);

}  // namespace qrush
