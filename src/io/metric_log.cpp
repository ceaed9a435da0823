#include "io/metric_log.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <optional>

#include "base/suggest.h"
#include "base/text.h"
#include "io/log_csv.h"
#include "qrush/error.h"

namespace qrush {
namespace {

constexpr std::array<std::string_view, 4> kMetricColumnNames = {"step", "seconds", "name", "value"};
using MetricColumns = std::array<size_t, kMetricColumnNames.size()>;

bool needs_apostrophe(std::string_view name) {
  const size_t first = name.find_first_not_of("' ");
  return first != std::string_view::npos && std::string_view("=+-@").contains(name[first]);
}

std::optional<MetricColumns> metric_columns_in(const CsvRow& header) {
  MetricColumns columns{};
  for (size_t i = 0; i < columns.size(); ++i) {
    const auto found = std::ranges::find(header.cells, kMetricColumnNames[i], lower_case);
    if (found == header.cells.end()) return std::nullopt;
    columns[i] = found - header.cells.begin();
  }
  return columns;
}

std::optional<Metric> metric_in(const CsvRow& row, const MetricColumns& columns) {
  if (row.cells.size() <= std::ranges::max(columns)) return std::nullopt;
  const auto number = [&](size_t column) -> std::optional<double> {
    std::string cell = row.cells[column];
    if (row.separator != ',') std::ranges::replace(cell, ',', '.');
    double value = 0;
    const auto [end, failure] = std::from_chars(cell.data(), cell.data() + cell.size(), value);
    if (failure != std::errc() || end != cell.data() + cell.size()) return std::nullopt;
    return value;
  };
  const auto [step_column, seconds_column, name_column, value_column] = columns;
  const auto step = number(step_column);
  const auto seconds = number(seconds_column);
  const auto value = number(value_column);
  if (!step || !seconds || !value || !(std::abs(*step) < 0x1p62)) return std::nullopt;
  std::string name = row.cells[name_column];
  if (name.starts_with('\'') && needs_apostrophe(name)) name.erase(0, 1);
  return Metric{static_cast<int64_t>(*step), *seconds, std::move(name), *value};
}

}  // namespace

std::string metric_line(const Metric& metric) {
  return formatted("{},{},{},{}\n", metric.step, number_text(static_cast<float>(metric.seconds)),
                   quoted_cell((needs_apostrophe(metric.name) ? "'" : "") + metric.name),
                   number_text(metric.value));
}

std::optional<std::vector<Metric>> read_metric_log(const FilePath& file) {
  std::vector<Metric> metrics;
  std::optional<MetricColumns> columns;
  bool has_whole_line = false;
  int64_t rows = 0;
  for_each_log_row(file, [&](const CsvRow& row) {
    has_whole_line |= row.has_line_end;
    if (!columns) {
      columns = metric_columns_in(row);
      return;
    }
    ++rows;
    if (std::optional<Metric> metric = metric_in(row, *columns)) {
      metrics.push_back(*std::move(metric));
    } else if (row.has_line_end && !std::ranges::all_of(row.cells, &std::string::empty)) {
      throw Error(formatted("{}: row {} below the header lacks a number as step, seconds or value",
                            file.shown.string(), rows));
    }
  });
  if (has_whole_line && !columns) return std::nullopt;
  return metrics;
}

}  // namespace qrush
