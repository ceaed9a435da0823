#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "arguments.h"
#include "report/atari_scores.h"

namespace qrush {

struct SuiteRun {
  Config config;
  std::filesystem::path directory;
  bool complete = false;
};

/// The runs that a command line asks for.
struct SuitePlan {
  /// Without a name and weights for a list of the user's.
  GameSet set;
  std::filesystem::path directory;
  /// For each seed, every game; so a suite that is cut short has the index of its first seeds.
  std::vector<std::vector<SuiteRun>> seeds;
  int jobs = 1;
};

/// Writes nothing. Throws UsageError, also if the directory holds a run of other settings.
SuitePlan plan_suite(const Arguments& arguments);

/// "atari-5, atari-3-val, ..."
std::string set_names();

}  // namespace qrush
