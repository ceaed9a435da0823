#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "report/arms.h"
#include "report/charts.h"

namespace qrush {

struct ScoredArm : Arm {
  std::string_view colour{};
  /// Of the counted runs' scores. NaN if there are none, and the interval also if there is one.
  Estimate score{NAN, NAN, NAN};
};

/// What a report says of one environment.
struct Section {
  std::string env;
  /// The best first.
  std::vector<ScoredArm> arms{};
  /// The settings in which its runs differ.
  std::vector<std::string> settings{};
  /// For each measure that a run has logged. Their lines are in the order of `arms`.
  std::vector<std::array<LineChart, kAxisCount>> charts{};
  IntervalChart scores{};
};

/// Gives an arm's name the same colour throughout a report, as far as the colours go round.
class Palette {
 public:
  /// For names that are shown together. The first of them get different colours.
  std::vector<std::string_view> colours_for(const std::vector<std::string>& names);

 private:
  std::map<std::string, std::string_view> known_;
};

/// `runs` are of one environment.
Section section_of(const Runs& runs, Palette& palette);

XAxis axis_for(const Runs& runs, Axis axis);
/// "-by-step" or "-by-time", to end a chart's name.
std::string_view suffix_for(Axis axis);

}  // namespace qrush
