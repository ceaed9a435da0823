#pragma once

#include <span>
#include <string>
#include <vector>

#include "qrush/play.h"
#include "qrush/report.h"
#include "qrush/settings.h"

namespace qrush {

/// What a command line asks for.
struct Arguments {
  enum class Verb {
    kPrint,
    kTrain,
    kResume,
    kEval,
    kPlay,
    kRecord,
    kReport,
    kSweep,
    kSuite,
    kExport,
    kList
  };

  Verb verb = Verb::kPrint;
  /// The help or the version, for kPrint.
  std::string text;
  /// ENV, DIR, MODEL, FILE or SET.
  std::string subject;
  /// The environment that the user names for a saved model or run, and its keywords as JSON.
  std::string env;
  std::string env_kwargs;
  std::string preset;
  std::string config_file;
  /// The directory or the file to write.
  std::string out;
  /// `--set`, and after those the flags that stand for settings.
  std::vector<Override> overrides;
  bool json = false;
  bool list_settings = false;

  /// Those of play's options that are not settings.
  PlayOptions play;
  std::vector<std::string> report_directories;
  ReportOptions report;
  /// For a sweep or a suite; empty and zero if they are not given.
  std::string ray_address;
  std::vector<std::string> seeds;
  int jobs = 0;
};

/// `words` does not include the program's name. Throws UsageError.
Arguments parse_arguments(std::span<const std::string> words);

}  // namespace qrush
