#include "report/curves.h"

#include <algorithm>
#include <set>

#include "report/statistics.h"

namespace qrush {
namespace {

constexpr int kStretches = 250;
// Runs of one length end their last games at slightly different places, but they end together.
constexpr double kShareEndingTogether = 0.03;

double mean_without_gaps(std::span<const double> values) {
  double sum = 0;
  double count = 0;
  for (const double value : values) {
    if (std::isnan(value)) continue;
    sum += value;
    count += 1;
  }
  return count > 0 ? sum / count : NAN;
}

/// The curves' own places if they are few, and else even ones and each curve's end.
std::set<double> places_of(std::span<const Curve> curves) {
  std::set<double> places;
  for (const Curve& curve : curves) places.insert_range(curve.x);
  if (places.size() <= kStretches + 1) return places;
  const double last = *places.rbegin();
  places.clear();
  for (int place = 0; place < kStretches; ++place) places.insert(last * place / kStretches);
  for (const Curve& curve : curves) {
    if (!curve.x.empty()) places.insert(curve.x.back());
  }
  return places;
}

}  // namespace

double Curve::at(double place) const {
  const size_t next = std::ranges::lower_bound(x, place) - x.begin();
  if (next == x.size()) return NAN;
  if (x[next] == place) return y[next];
  if (next == 0) return NAN;
  return y[next - 1] + (y[next] - y[next - 1]) * (place - x[next - 1]) / (x[next] - x[next - 1]);
}

Curve smoothed(const Curve& curve, int window) {
  const auto stretch_of = [&](size_t point) {
    return std::ceil(curve.x[point] / curve.x.back() * kStretches);
  };
  Curve smooth;
  size_t begin = 0;
  for (size_t end = 1; end <= curve.x.size(); ++end) {
    if (end < curve.x.size() && !(stretch_of(end) > stretch_of(begin))) continue;
    const size_t count = std::min(end, std::max<size_t>(window, end - begin));
    smooth.x.push_back(curve.x[end - 1]);
    smooth.y.push_back(mean_without_gaps(std::span(curve.y).subspan(end - count, count)));
    begin = end;
  }
  return smooth;
}

std::vector<BandPoint> band_of(std::span<const Curve> curves) {
  const std::set<double> places = places_of(curves);
  std::vector<BandPoint> band;
  for (const double x : places) {
    std::vector<double> values;
    bool some_ended = false;
    for (const Curve& curve : curves) {
      if (curve.x.empty()) continue;
      const double end = curve.x.back();
      if (x > end && end < *places.rbegin() * (1 - kShareEndingTogether)) {
        some_ended = true;
      } else if (const double y = curve.at(std::min(x, end)); !std::isnan(y)) {
        values.push_back(y);
      }
    }
    if (values.empty()) continue;
    const auto [low, high] = std::ranges::minmax(values);
    band.push_back({x, mean(values), low, high, static_cast<int>(values.size()), some_ended});
  }
  return band;
}

}  // namespace qrush
