#pragma once

#include <span>
#include <string>
#include <vector>

#include "report/logged_run.h"

namespace qrush {

using Runs = std::vector<const LoggedRun*>;

/// The seeds of one experiment, in one environment or in several.
struct Arm {
  std::string name{};
  Runs runs{};
  /// A seed that was run again is no new evidence, so only its longest run is among these.
  Runs counted{};
};

/// Parts `runs` by their values of `keys`, in order of first appearance.
std::vector<Runs> parted(const Runs& runs, std::span<const std::string> keys);

/// Runs with one label are an arm, and so are runs without one that differ only in their upkeep.
/// But where they repeat a seed, what differs between the repeats is the experiment.
std::vector<Arm> arms_of(const Runs& runs);

/// The settings in which the runs of `arms` differ, those that tell the arms apart first.
std::vector<std::string> differing_settings(std::span<const Arm> arms);

/// The values that `runs` have for `key`, each once: "1; 2".
std::string values_text(const Runs& runs, const std::string& key);

}  // namespace qrush
