#include "report/logged_run.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/text.h"
#include "base/thread_pool.h"
#include "io/metric_log.h"
#include "io/run_files.h"
#include "io/tensorboard.h"
#include "policy/env_source.h"
#include "report/run_progress.h"
#include "settings/settings.h"

namespace qrush {
namespace {

namespace fs = std::filesystem;

// `visited` keeps a run that is named twice from counting twice, and links from leading in circles.
bool find_runs(const fs::path& directory, std::map<fs::path, bool>& visited,
               std::vector<LoggedRun>& runs) {
  std::error_code error;
  const auto [entry, is_new] = visited.emplace(fs::canonical(directory, error), false);
  bool& found = entry->second;
  if (!is_new) return found;
  if (fs::exists(directory / kEpisodesFile, error) && fs::exists(directory / kConfigFile, error)) {
    runs.push_back({directory});
    found = true;
  }
  std::set<fs::path> children;
  for (const auto& child : fs::directory_iterator(directory, error)) {
    const bool hidden = child.path().filename().string().starts_with('.');
    if (!hidden && child.is_directory(error)) children.insert(child.path());
  }
  for (const fs::path& child : children) found = find_runs(child, visited, runs) || found;
  return found;
}

void note_settings(LoggedRun& run, const std::vector<Assignment>& assignments) {
  for (const Assignment& assignment : assignments) {
    const auto* text = std::get_if<std::string>(&assignment.value.held);
    run.settings[assignment.key] = text != nullptr ? *text : format_setting_value(assignment.value);
  }
}

/// What a run logged of one measure, in order.
class Series {
 public:
  void add(double step, double seconds, double value) {
    for (const Axis axis : {kBySteps, kByTime}) {
      Curve& curve = curves_[axis];
      const double x = axis == kBySteps ? step : seconds;
      // A log that was edited may have its seconds out of order.
      curve.x.push_back(std::fmax(x, curve.x.empty() ? 0 : curve.x.back()));
      curve.y.push_back(std::isfinite(value) ? value : NAN);
    }
  }

  void give_to(LoggedRun& run, const Measure& measure, int window) const {
    if (std::ranges::all_of(curves_[kBySteps].y, [](double y) { return std::isnan(y); })) return;
    run.curves[measure] = {smoothed(curves_[kBySteps], window), smoothed(curves_[kByTime], window)};
  }

 private:
  std::array<Curve, kAxisCount> curves_;
};

void add_games(LoggedRun& run, std::span<const LogRow> games, int window) {
  using Kind = Measure::Kind;
  for (const auto& [kind, column] : {std::pair{Kind::kScore, kScore},
                                     {Kind::kMeanMaxQ, kMeanMaxQ},
                                     {Kind::kLength, kLength},
                                     {Kind::kLoss, kMeanLoss}}) {
    Series series;
    for (const LogRow& game : games) series.add(game[kStep], game[kSeconds], game[column]);
    series.give_to(run, {kind}, window);
  }
}

/// Gives the last one's score, or NaN. Only TensorBoard's log has them, and it lacks the run's own
/// clock, so that is read off the games around each.
double add_evaluations(LoggedRun& run, std::span<const LogRow> games) {
  const fs::path file = run.directory / kEventsFile;
  if (std::error_code ignored; run.settings.at("eval_every") == "0" || !exists(file, ignored))
    return NAN;
  const std::vector<LoggedScalar> evaluations = read_scalars(file, kEvaluationTag);
  if (evaluations.empty()) return NAN;
  Curve clock{{0}, {0}};
  for (const LogRow& game : games) {
    clock.x.push_back(game[kStep]);
    clock.y.push_back(game[kSeconds]);
  }
  clock.x.push_back(static_cast<double>(std::max(run.steps, evaluations.back().step)));
  clock.y.push_back(run.seconds);
  Series series;
  for (const auto& [step, score] : evaluations) {
    series.add(static_cast<double>(step), clock.at(static_cast<double>(step)), score);
  }
  series.give_to(run, {Measure::Kind::kEvaluation}, 1);
  return std::isfinite(evaluations.back().value) ? evaluations.back().value : NAN;
}

void add_metrics(LoggedRun& run) {
  const fs::path file = run.directory / kMetricsFile;
  if (std::error_code ignored; !exists(file, ignored)) return;
  std::vector<Metric> metrics = read_metric_log(file).value_or(std::vector<Metric>());
  std::ranges::stable_sort(metrics, {}, &Metric::step);
  std::map<std::string, Series> by_name;
  for (const auto& [step, seconds, name, value] : metrics) {
    by_name[name].add(static_cast<double>(step), seconds, value);
  }
  for (const auto& [name, series] : by_name) series.give_to(run, {Measure::Kind::kUsers, name}, 1);
}

void read_logs(LoggedRun& run, const ReportOptions& options) {
  const RunProgress progress = read_progress(run.directory);
  run.outcome = progress.outcome;
  run.games = std::ssize(progress.games);
  run.steps = progress.steps;
  run.seconds = progress.seconds;
  add_games(run, progress.games, options.window_games);
  add_metrics(run);
  run.score = add_evaluations(run, progress.games);
  if (options.score == RunScore::kLastEvaluation) return;
  run.score = mean_score(options.score == RunScore::kLastGames ? last_games(progress.games)
                                                               : progress.games_of_last_steps());
}

}  // namespace

const Curve& LoggedRun::curve(const Measure& measure, Axis axis) const {
  static const Curve none;
  const auto found = curves.find(measure);
  return found == curves.end() ? none : found->second[axis];
}

std::vector<LoggedRun> read_runs(const std::vector<fs::path>& directories,
                                 const ReportOptions& options) {
  std::vector<LoggedRun> runs;
  std::map<fs::path, bool> visited;
  for (const fs::path& directory : directories) {
    std::error_code ignored;
    if (is_directory(directory, ignored) && find_runs(directory, visited, runs)) continue;
    throw UsageError(formatted("there is no run in {}: a run is a directory with {} and {}",
                               directory.string(), kEpisodesFile, kConfigFile));
  }

  // A run of an earlier release had the defaults of the settings that it lacks.
  const std::vector<Assignment> defaults = parse_settings(to_toml(Config{}), "");
  ThreadPool pool(thread_count(0));
  pool.for_each(static_cast<int>(runs.size()), true, [&](int index) {
    LoggedRun& run = runs[index];
    note_settings(run, defaults);
    const fs::path config = run.directory / kConfigFile;
    const std::vector<Assignment> own = read_settings_file(config);
    if (own.empty()) throw Error(formatted("{} is empty", config.string()));
    note_settings(run, own);
    read_logs(run, options);
  });
  return runs;
}

std::optional<double> score_at(const fs::path& directory, int64_t step) {
  const std::vector<LogRow> games = read_progress(directory).games;
  if (games.empty()) return std::nullopt;
  const auto last = std::find_if(games.begin(), games.end() - 1, [&](const LogRow& game) {
    return game[kStep] >= static_cast<double>(step);
  });
  return mean_score(last_games({games.begin(), last + 1}));
}

}  // namespace qrush
