#include "report/scale.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"

namespace qrush {
namespace {

constexpr int kMostTicks = 7;
constexpr double kMarginShare = 0.03;
constexpr double kLeastRelativeSpan = 1e-6;

/// 1, 2 or 5 times a power of ten.
double round_step_over(double least) {
  const double power = std::pow(10, std::floor(std::log10(least)));
  for (const double factor : {1, 2, 5}) {
    if (factor * power >= least) return factor * power;
  }
  return 10 * power;
}

std::string tick_text(double value, double largest) {
  if (value == 0) return "0";
  if (largest >= 1e6 && largest < 1e10) return formatted("{:.8g}M", value / 1e6);
  if (largest >= 1e4 && largest < 1e6) return formatted("{:.8g}k", value / 1e3);
  return formatted("{:.8g}", value);
}

}  // namespace

Scale::Scale(std::span<const double> values, double first_pixel, double last_pixel,
             bool logarithmic)
    : first_pixel_(first_pixel), last_pixel_(last_pixel), logarithmic_(logarithmic) {
  double low = NAN;
  double high = NAN;
  for (const double value : values) {
    low = std::fmin(low, place_of(value));
    high = std::fmax(high, place_of(value));
  }
  if (!std::isfinite(high - low)) return;
  const double size = std::max(std::abs(low), std::abs(high));
  const bool flat = high - low <= size * kLeastRelativeSpan;
  const double margin = flat ? (size > 0 ? size / 2 : 1) : (high - low) * kMarginShare;
  low_ = low == 0 && !flat ? 0 : low - margin;
  high_ = high + margin;
}

std::vector<Scale::Tick> Scale::ticks() const {
  const double step =
      round_step_over(std::max((high_ - low_) / kMostTicks, logarithmic_ ? 1. : 0.));
  const double largest = std::max(std::abs(low_), std::abs(high_));
  std::vector<Tick> ticks;
  for (int number = 0; number <= kMostTicks; ++number) {
    const double place = (std::ceil(low_ / step) + number) * step;
    if (!(place <= high_)) break;
    ticks.push_back({pixel_of_place(place), logarithmic_ ? formatted("{:g}", std::pow(10, place))
                                                         : tick_text(place, largest)});
  }
  return ticks;
}

double Scale::place_of(double value) const { return logarithmic_ ? std::log10(value) : value; }

double Scale::pixel_of_place(double place) const {
  return std::lerp(first_pixel_, last_pixel_, (place - low_) / (high_ - low_));
}

}  // namespace qrush
