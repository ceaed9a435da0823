#pragma once

#include <optional>
#include <string>
#include <vector>

#include "qrush/report.h"
#include "report/comparison.h"
#include "report/section.h"

namespace qrush {

/// All that a report says.
struct Findings {
  std::optional<Comparison> comparison{};
  std::vector<Section> sections{};
};

std::string page_of(const Findings& findings, const ReportOptions& options);

/// Each figure as SVG and CSV, and the runs' scores. It removes the files that it wrote the last
/// time and does not write now, and no others.
void write_figures(const Findings& findings, const std::filesystem::path& directory);

}  // namespace qrush
