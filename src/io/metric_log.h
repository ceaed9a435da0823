#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/file.h"

namespace qrush {

inline constexpr std::string_view kMetricsHeader = "step,seconds,name,value\n";

/// A number that a callback logged: a row of metrics.csv.
struct Metric {
  int64_t step = 0;
  double seconds = 0;
  std::string name;
  /// It need not be finite.
  double value = 0;
};

/// A name that a spreadsheet would take for a formula gets an apostrophe, which reading removes.
std::string metric_line(const Metric& metric);

/// A metrics.csv, however a spreadsheet may have saved it, in the file's order. A last line with no
/// end that cannot be read is left out. Throws Error, with the row, for any other such line.
/// Gives nothing for a file without those columns, as a program may have written under that name.
std::optional<std::vector<Metric>> read_metric_log(const FilePath& file);

}  // namespace qrush
