#include "report/logged_run.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "base/thread_pool.h"
#include "io/run_files.h"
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

}  // namespace

std::vector<LoggedRun> read_runs(const std::vector<fs::path>& directories, int window_games) {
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
    const RunProgress progress = read_progress(run.directory);
    const std::vector<LogRow>& games = progress.games;
    run.outcome = progress.outcome;
    run.games = std::ssize(games);
    if (games.empty()) return;
    run.latest = mean_of(last_games(games));
    for (const LogColumn axis : kAxes) {
      run.curves[axis] = smoothed_curve(games, axis, window_games);
    }
  });
  return runs;
}

std::optional<double> score_at(const fs::path& directory, int64_t step) {
  const std::vector<LogRow> games = read_progress(directory).games;
  if (games.empty()) return std::nullopt;
  const auto last = std::find_if(games.begin(), games.end() - 1, [&](const LogRow& game) {
    return game[kStep] >= static_cast<double>(step);
  });
  return mean_of(last_games({games.begin(), last + 1}))[kScore];
}

}  // namespace qrush
