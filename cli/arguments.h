#pragma once

#include <span>
#include <string>
#include <vector>

#include "qrush/settings.h"

namespace qrush {

/// What a command line asks for.
struct Arguments {
  enum class Verb { kPrint, kTrain, kResume, kEval, kExport, kList };

  Verb verb = Verb::kPrint;
  /// The help or the version, for kPrint.
  std::string text;
  /// ENV, DIR or MODEL.
  std::string subject;
  std::string preset;
  std::string config_file;
  /// The run's directory, or the exported file.
  std::string out;
  /// `--set`, and after those the flags that stand for settings.
  std::vector<Override> overrides;
  bool json = false;
  bool list_settings = false;
};

/// `words` does not include the program's name. Throws UsageError.
Arguments parse_arguments(std::span<const std::string> words);

}  // namespace qrush
