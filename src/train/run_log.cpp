#include "train/run_log.h"

#include <algorithm>

#include "base/text.h"
#include "io/run_files.h"

namespace qrush {
namespace {

using namespace std::string_view_literals;

constexpr std::array kOwnTags{"episode/score"sv, "episode/mean_score_100"sv, "episode/length"sv,
                              "train/epsilon"sv, "train/mean_max_q"sv,       "train/mean_loss"sv,
                              kEvaluationTag};

void write_durably(const FilePath& path, std::string_view text) {
  replace_file(path, [&](File& file) {
    file.write(text);
    file.sync();
  });
}

void keep_copy(const Directory& directory, std::string_view stem, std::string_view log) {
  std::string name;
  for (int number = 1; name.empty() || directory.has(name); ++number) {
    name = formatted("{}-as-saved-{}.csv", stem, number);
  }
  write_durably(directory / name, log);
}

// Rows can be added only to a log in the run's own form. One that a spreadsheet has saved is put
// back into it, and a copy keeps whatever that form has no place for.
EpisodeLog restore_episodes(const Directory& directory, const Training& training) {
  const FilePath path = directory / kEpisodesFile;
  EpisodeLog log;
  std::string found;
  if (directory.has(kEpisodesFile)) {
    log = read_episode_log_until(path, training.scores.games(), training.agent().steps());
    found = read_file(path, SIZE_MAX);
  }
  std::string wanted = log.header_line();
  for (const EpisodeLog::Game& game : std::exchange(log.games, {})) wanted += log.line(game);

  constexpr std::string_view kLeftByAKill = "0123456789.,+-e\n\0"sv;
  if (found.starts_with(wanted) &&
      found.find_first_not_of(kLeftByAKill, wanted.size()) == std::string::npos) {
    File(path, File::Mode::kAppend).cut(wanted.size());
  } else if (found.empty()) {
    replace_file(path, wanted);
  } else {
    if (!wanted.starts_with(found)) keep_copy(directory, "episodes", found);
    write_durably(path, wanted);
  }
  return log;
}

// At step 0 no row can be told for the run's own, so the copy is kept then too.
void restore_metrics(const Directory& directory, int64_t steps) {
  const FilePath path = directory / kMetricsFile;
  std::string wanted(kMetricsHeader);
  if (!directory.has(kMetricsFile)) return replace_file(path, wanted);
  const std::optional<std::vector<Metric>> metrics = read_metric_log(path);
  if (!metrics) {
    throw Error(
        formatted("{} is not a run's log of metrics, in UTF-8; move it away", path.shown.string()));
  }
  for (const Metric& metric : *metrics) {
    if (steps > 0 && metric.step <= steps) wanted += metric_line(metric);
  }
  const std::string found = read_file(path, SIZE_MAX);
  if (steps > 0 && found.starts_with(wanted))
    return File(path, File::Mode::kAppend).cut(wanted.size());
  if (!wanted.starts_with(found)) keep_copy(directory, "metrics", found);
  write_durably(path, wanted);
}

void require_metric_name(std::string_view name) {
  constexpr size_t kMaxBytes = 200;
  const auto is_control = [](unsigned char c) { return c < ' ' || c == 0x7F; };
  if (name.empty() || name.size() > kMaxBytes || std::ranges::any_of(name, is_control)) {
    throw UsageError(formatted("a metric's name must be one line of 1 to {} bytes", kMaxBytes));
  }
  if (std::ranges::contains(kOwnTags, name)) {
    throw UsageError(formatted("the run logs '{}' itself; choose another name", name));
  }
}

// A shorter file may end within a record, after which TensorBoard would read nothing more.
FilePath cut_to_bytes(FilePath path, uint64_t bytes) {
  File file(path, File::Mode::kAppend);
  file.cut(file.size_bytes() >= bytes ? bytes : 0);
  return path;
}

}  // namespace

RunLog::RunLog(const Directory& directory, const Training& training)
    : directory_(directory),
      first_step_(training.agent().steps()),
      layout_(restore_episodes(directory, training)),
      episodes_(directory / kEpisodesFile, File::Mode::kAppend),
      events_(cut_to_bytes(directory / kEventsFile, training.event_bytes)) {
  try {
    if (directory.has(kMetricsFile)) open_metrics();
  } catch (const Error&) {
    metrics_.reset();  // It may be a file of the user's own, which matters only to `add_metric`.
  }
}

void RunLog::open_metrics() {
  restore_metrics(directory_, first_step_);
  metrics_.emplace(directory_ / kMetricsFile, File::Mode::kAppend);
}

void RunLog::add(const Episode& episode, double mean_score_100) {
  episodes_.write(
      layout_.line({{static_cast<double>(episode.number), static_cast<double>(episode.step),
                     episode.seconds, episode.score, static_cast<double>(episode.length),
                     episode.epsilon, episode.mean_max_q, episode.mean_loss}}));
  events_.add(episode.step, {{"episode/score", episode.score},
                             {"episode/mean_score_100", mean_score_100},
                             {"episode/length", static_cast<double>(episode.length)},
                             {"train/epsilon", episode.epsilon},
                             {"train/mean_max_q", episode.mean_max_q},
                             {"train/mean_loss", episode.mean_loss}});
}

void RunLog::add_evaluation(int64_t step, double mean_score) {
  events_.add(step, {{kEvaluationTag, mean_score}});
}

void RunLog::add_metric(const Metric& metric) {
  require_metric_name(metric.name);
  if (!metrics_) open_metrics();
  metrics_->write(metric_line(metric));
  events_.add(metric.step, {{metric.name, metric.value}});
}

void RunLog::flush() {
  if (metrics_) metrics_->flush();
  episodes_.flush();
  events_.file().flush();
}

uint64_t RunLog::sync() {
  if (metrics_) metrics_->sync();
  episodes_.sync();
  events_.file().sync();
  return events_.file().size_bytes();
}

}  // namespace qrush
