#pragma once

#include <array>
#include <cmath>
#include <string>
#include <string_view>
#include <vector>

#include "report/curves.h"
#include "report/statistics.h"

// What a figure shows, however it is drawn.

namespace qrush {

/// A picture has the first lines, as many as there are colours. Its CSV has them all.
inline constexpr std::array<std::string_view, 10> kColours = {
    "#2f6fd6", "#e8830c", "#1a9e6e", "#d6455d", "#8559c9",
    "#12a3b8", "#a3742c", "#d158b2", "#6f8f1d", "#66708a"};

struct XAxis {
  /// The name of x in a CSV.
  std::string_view column;
  std::string title;
  /// Pictures divide x by this.
  double unit = 1;
  bool from_zero = true;
};

XAxis steps_axis();
/// In seconds, minutes or hours.
XAxis time_axis(double longest_seconds);

struct LineChart {
  struct Line {
    std::string name;
    std::string_view colour;
    std::vector<BandPoint> points;
    /// Each run's own curve, if there are several.
    std::vector<Curve> runs{};
  };

  /// Its files are named after this.
  std::string name;
  std::string title;
  XAxis x;
  std::string y_title;
  bool logarithmic = false;
  std::vector<Line> lines{};
};

struct IntervalChart {
  struct Row {
    std::string name;
    std::string_view colour;
    Estimate estimate;
  };

  std::string name;
  std::string title;
  std::string x_title;
  /// A value to mark with a line.
  double mark = NAN;
  std::vector<Row> rows{};
};

std::string svg_of(const LineChart& chart);
std::string svg_of(const IntervalChart& chart);

std::string csv_of(const LineChart& chart);
std::string csv_of(const IntervalChart& chart);

}  // namespace qrush
