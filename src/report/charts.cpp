#include "report/charts.h"

#include "base/text.h"
#include "report/escapes.h"

namespace qrush {

XAxis steps_axis() { return {"step", "steps"}; }

XAxis time_axis(double longest_seconds) {
  if (longest_seconds >= 3 * 3600) return {"seconds", "hours", 3600};
  if (longest_seconds >= 3 * 60) return {"seconds", "minutes", 60};
  return {"seconds", "seconds"};
}

std::string csv_of(const LineChart& chart) {
  std::string csv = formatted("arm,{},value,low,high,runs\n", chart.x.column);
  for (const LineChart::Line& line : chart.lines) {
    const std::string name = csv_cell(line.name);
    for (const BandPoint& point : line.points) {
      csv += formatted("{},{},{},{},{},{}\n", name, csv_cell(point.x), csv_cell(point.y),
                       csv_cell(point.low), csv_cell(point.high), point.runs);
    }
  }
  return csv;
}

std::string csv_of(const IntervalChart& chart) {
  std::string csv = "arm,value,low,high\n";
  for (const auto& [name, colour, estimate] : chart.rows) {
    csv += formatted("{},{},{},{}\n", csv_cell(name), csv_cell(estimate.value),
                     csv_cell(estimate.low), csv_cell(estimate.high));
  }
  return csv;
}

}  // namespace qrush
