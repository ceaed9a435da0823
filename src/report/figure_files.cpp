#include <algorithm>
#include <ranges>
#include <set>

#include "base/suggest.h"
#include "base/text.h"
#include "io/file.h"
#include "qrush/error.h"
#include "report/atari_scores.h"
#include "report/escapes.h"
#include "report/findings.h"

namespace qrush {
namespace {

constexpr std::string_view kListOfFiles = ".written";
constexpr size_t kMaxListBytes = 1 << 26;
constexpr size_t kMostStemCharacters = 120;

std::string scores_csv(const Findings& findings) {
  std::string csv = "env,arm,seed,score,human_normalised,steps,seconds,outcome,directory\n";
  for (const Section& section : findings.sections) {
    const std::optional<ScoreRange> human = human_range(section.env);
    for (const ScoredArm& arm : section.arms) {
      for (const LoggedRun* run : arm.counted) {
        csv += formatted("{},{},{},{},{},{},{},{},{}\n", csv_cell(section.env), csv_cell(arm.name),
                         csv_cell(run->settings.at("seed")), csv_cell(run->score),
                         csv_cell(human ? human->normalised(run->score) : NAN), run->steps,
                         csv_cell(run->seconds), csv_cell(run->outcome),
                         csv_cell(run->directory.string()));
      }
    }
  }
  return csv;
}

class FigureFiles {
 public:
  explicit FigureFiles(const std::filesystem::path& directory) : directory_(directory) {
    std::error_code error;
    create_directory(directory, error);
    if (!error) return;
    throw Error(formatted("cannot make the directory {}: {}", directory.string(), error.message()));
  }

  template <class Chart>
  void add(const Chart& chart) {
    const std::string stem = free_stem(chart.name);
    write(stem + ".svg", svg_of(chart));
    write(stem + ".csv", csv_of(chart));
  }

  void write(const std::string& name, std::string_view contents) {
    replace_file(directory_ / name, contents);
    written_.insert(name);
  }

  /// A figure of runs that are no longer in the report would pass for one of those that are.
  void remove_the_outdated() const {
    std::error_code ignored;
    const std::filesystem::path list = directory_ / kListOfFiles;
    const std::string earlier = exists(list, ignored) ? read_file(list, kMaxListBytes) : "";
    for (const auto& line : std::views::split(earlier, '\n')) {
      const std::filesystem::path name(line.begin(), line.end());
      if (name.has_extension() && name == name.filename() && !written_.contains(name.string())) {
        remove(directory_ / name, ignored);
      }
    }
    replace_file(list, join(written_, "\n"));
  }

 private:
  /// One that every file system takes, and tells from the others.
  std::string free_stem(std::string_view name) const {
    std::string stem = lower_case(name.substr(0, kMostStemCharacters));
    const auto unsafe = [](unsigned char c) {
      return c >= 128 || (std::isalnum(c) == 0 && c != '-');
    };
    std::ranges::replace_if(stem, unsafe, '_');
    std::string numbered = stem;
    for (int number = 2; written_.contains(numbered + ".csv"); ++number) {
      numbered = formatted("{}-{}", stem, number);
    }
    return numbered;
  }

  std::filesystem::path directory_;
  std::set<std::string> written_;
};

}  // namespace

void write_figures(const Findings& findings, const std::filesystem::path& directory) {
  FigureFiles files(directory);
  files.write("scores.csv", scores_csv(findings));
  if (findings.comparison) {
    for (const IntervalChart& chart : findings.comparison->aggregates) files.add(chart);
    for (const LineChart& chart : findings.comparison->curves) files.add(chart);
  }
  for (const Section& section : findings.sections) {
    if (!section.scores.rows.empty()) files.add(section.scores);
    for (const LineChart& chart : section.charts | std::views::join) files.add(chart);
  }
  files.remove_the_outdated();
}

}  // namespace qrush
