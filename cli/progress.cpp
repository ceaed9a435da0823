#include "progress.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "os/process.h"

namespace qrush {
namespace {

constexpr double kPlainLinePeriodSeconds = 10;
constexpr double kRateWindowSeconds = 10;
constexpr int kWidestBarColumns = 30;

std::string figures_of(const RunStatus& status, double steps_per_second) {
  std::string text = formatted("{}/{}  {} steps/s  score {}  epsilon {:.3f}",
                               short_count(static_cast<double>(status.steps)),
                               short_count(static_cast<double>(status.total_steps)),
                               short_count(steps_per_second), score_text(status), status.epsilon);
  if (status.outcome == Outcome::kRunning && steps_per_second > 0) {
    const double needed = static_cast<double>(status.total_steps - status.steps) / steps_per_second;
    text += formatted("  {} left",
                      short_duration(std::min(needed, status.seconds_allowed.value_or(needed))));
  }
  return text;
}

// A line that wrapped could not be redrawn, so the bar takes only the room that the figures leave.
std::string bar_line(const RunStatus& status, const std::string& figures, int columns) {
  const int room = std::min(columns - 4 - static_cast<int>(figures.size()), kWidestBarColumns);
  if (room <= 0) return figures.substr(0, columns - 1);
  const std::string done(status.steps * room / status.total_steps, '#');
  return formatted("[{:.<{}}] {}", done, room, figures);
}

// It must not be taken for a flag.
std::string typed_path(const std::string& path) {
  return os::shell_word(path.starts_with('-') ? "./" + path : path);
}

}  // namespace

std::string short_count(double count) {
  if (count >= 1e6) return formatted("{:.2f}M", count / 1e6);
  return count >= 1e4 ? formatted("{:.0f}k", count / 1e3) : formatted("{:.0f}", count);
}

std::string short_duration(double seconds) {
  const int64_t whole = std::llround(seconds);
  if (whole >= 3600) return formatted("{}h{:02}m", whole / 3600, whole / 60 % 60);
  if (whole >= 60) return formatted("{}m{:02}s", whole / 60, whole % 60);
  return formatted("{:.1f}s", seconds);
}

std::string score_text(const RunStatus& status) {
  return status.mean_score_100 ? formatted("{:.1f}", *status.mean_score_100) : "-";
}

ProgressDisplay::~ProgressDisplay() {
  if (bar_is_open_) out_ << '\n';
}

void ProgressDisplay::show(const RunStatus& status) {
  if (samples_.empty()) {
    out_ << formatted("Training in {} from step {} to {}\n", status.directory.string(),
                      status.steps, status.total_steps);
    last_line_seconds_ = status.seconds;
  }
  const std::string figures = figures_of(status, recent_steps_per_second(status));
  const bool running = status.outcome == Outcome::kRunning;
  if (const int columns = terminal_columns_ ? terminal_columns_() : 0; columns > 0) {
    out_ << formatted("\r{}\x1b[K{}", bar_line(status, figures, columns), running ? "" : "\n");
    bar_is_open_ = running;
  } else if (!running || status.seconds - last_line_seconds_ >= kPlainLinePeriodSeconds) {
    out_ << formatted("{}  {}\n", short_duration(status.seconds), figures);
    last_line_seconds_ = status.seconds;
  }
  out_.flush();
}

double ProgressDisplay::recent_steps_per_second(const RunStatus& status) {
  samples_.push_back({status.seconds, status.steps});
  while (samples_.size() > 2 && status.seconds - samples_[1].seconds > kRateWindowSeconds) {
    samples_.pop_front();
  }
  const double seconds = status.seconds - samples_.front().seconds;
  return seconds > 0 ? static_cast<double>(status.steps - samples_.front().steps) / seconds : 0;
}

std::string closing_message(const RunStatus& status) {
  const bool complete =
      status.outcome == Outcome::kFinished || status.outcome == Outcome::kReachedScore;
  const std::string games = formatted(" and {} games", status.episodes);
  const std::string score = formatted("; mean score {} over the last {}", score_text(status),
                                      std::min<int64_t>(status.episodes, 100));
  const bool played = status.episodes > 0;
  return formatted("{}: {} steps{} in {}{}\nNext: qrush {} {}\n", outcome_name(status.outcome),
                   status.steps, played ? games : "", short_duration(status.seconds),
                   played ? score : "", complete ? "eval" : "resume",
                   typed_path(status.directory.string()));
}

}  // namespace qrush
