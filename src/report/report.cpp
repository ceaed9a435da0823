#include "qrush/report.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/suggest.h"
#include "base/text.h"
#include "io/file.h"
#include "qrush/error.h"
#include "report/findings.h"

namespace qrush {
namespace {

Findings findings_of(const std::vector<LoggedRun>& logged, RunScore score) {
  Runs runs;
  for (const LoggedRun& run : logged) runs.push_back(&run);
  const bool evaluated = score == RunScore::kLastEvaluation;
  if (evaluated && std::ranges::all_of(logged, [](auto& run) { return std::isnan(run.score); })) {
    throw UsageError("none of the runs has been evaluated; train them with eval_every");
  }
  const Measure measure{evaluated ? Measure::Kind::kEvaluation : Measure::Kind::kScore};
  Palette palette;
  Findings findings{comparison_of(runs, measure, palette)};
  for (const Runs& of_env : parted(runs, std::vector<std::string>{"env"})) {
    findings.sections.push_back(section_of(of_env, palette));
  }
  return findings;
}

}  // namespace

RunScore run_score_named(std::string_view name) {
  constexpr std::array<std::string_view, 3> kNames{"games", "steps", "evaluation"};
  const auto found = std::ranges::find(kNames, lower_case(name));
  if (found != kNames.end()) return static_cast<RunScore>(found - kNames.begin());
  throw UsageError(formatted("score must be {}, not '{}'", join(kNames, " or "), name));
}

std::filesystem::path ReportOptions::figures_directory() const {
  return std::filesystem::path(file).replace_extension() += "-figures";
}

int write_report(const std::vector<std::filesystem::path>& directories,
                 const ReportOptions& options) {
  if (!lower_case(options.file.extension().string()).starts_with(".htm")) {
    throw UsageError(formatted("a report's name ends in .html, unlike {}", options.file.string()));
  }
  if (options.window_games < 1) throw UsageError("the window must be at least 1 game");
  if (directories.empty()) throw UsageError("name the directories of the runs to report on");
  const std::vector<LoggedRun> runs = read_runs(directories, options);
  const Findings findings = findings_of(runs, options.score);
  replace_file(options.file, page_of(findings, options));
  write_figures(findings, options.figures_directory());
  return static_cast<int>(runs.size());
}

}  // namespace qrush
