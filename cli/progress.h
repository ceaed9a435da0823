#pragma once

#include <deque>
#include <functional>
#include <ostream>
#include <string>

#include "qrush/train.h"

namespace qrush {

std::string short_count(double count);
std::string short_duration(double seconds);
/// The mean score of the last 100 games, or "-".
std::string score_text(const RunStatus& status);

/// A bar that is redrawn in place on a terminal, and elsewhere a line every ten seconds.
class ProgressDisplay {
 public:
  ProgressDisplay(std::ostream& out, std::function<int()> terminal_columns)
      : out_(out), terminal_columns_(std::move(terminal_columns)) {}
  ~ProgressDisplay();

  void show(const RunStatus& status);

 private:
  struct Sample {
    double seconds;
    int64_t steps;
  };

  /// Over the last few seconds, since a run slows down once learning starts.
  double recent_steps_per_second(const RunStatus& status);

  std::ostream& out_;
  std::function<int()> terminal_columns_;
  std::deque<Sample> samples_;
  double last_line_seconds_ = 0;
  bool bar_is_open_ = false;
};

/// How the run ended, and what to type next.
std::string closing_message(const RunStatus& status);

}  // namespace qrush
