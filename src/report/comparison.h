#pragma once

#include <optional>
#include <string>
#include <vector>

#include "report/section.h"

namespace qrush {

/// What a report says of its arms over several environments.
struct Comparison {
  /// What was compared and how, and what was left out, in sentences.
  std::vector<std::string> notes{};
  std::vector<IntervalChart> aggregates{};
  std::vector<LineChart> curves{};
};

/// Over the environments that take in the most arms. Nothing unless an arm has scores in
/// two. The curves are of `measure`.
std::optional<Comparison> comparison_of(const Runs& runs, const Measure& measure, Palette& palette);

}  // namespace qrush
