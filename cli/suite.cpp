#include "suite.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <map>
#include <mutex>
#include <ranges>
#include <thread>

#include "base/text.h"
#include "io/run_files.h"
#include "os/signals.h"
#include "progress.h"
#include "qrush/error.h"
#include "suite_plan.h"
#include "suite_table.h"

namespace qrush {
namespace {

constexpr std::chrono::seconds kSuiteLinePeriod(30);

class SuiteTrainer {
 public:
  SuiteTrainer(SuitePlan& plan, std::ostream& messages) : plan_(plan), messages_(messages) {
    for (SuiteRun& run : plan.seeds | std::views::join) {
      if (!run.complete) queue_.push_back(&run);
    }
  }

  ExitStatus train_all() {
    if (queue_.empty()) return kDone;
    say(formatted("Training {} in {}, {} at a time with {} each", counted(queue_.size(), "run"),
                  plan_.directory.string(), plan_.jobs,
                  counted(queue_[0]->config.threads, "thread")));
    const os::StopSignals signals;
    std::vector<std::jthread> jobs(plan_.jobs);
    for (std::jthread& job : jobs) job = std::jthread([this] { take_runs(); });
    jobs.clear();
    if (!os::StopSignals::received()) return status_;
    say("qrush: interrupted; the same command continues the suite");
    return kInterrupted;
  }

 private:
  using Clock = std::chrono::steady_clock;

  static std::string counted(size_t count, std::string_view noun) {
    return formatted("{} {}{}", count, noun, count == 1 ? "" : "s");
  }

  static std::string name_of(const SuiteRun& run) {
    return formatted("{}, seed {}", run.config.env, run.config.seed);
  }

  void take_runs() {
    for (size_t place = 0; !os::StopSignals::received() && (place = next_++) < queue_.size();) {
      SuiteRun& run = *queue_[place];
      try {
        const RunStatus status = train_or_resume(run);
        run.complete = status.outcome != Outcome::kInterrupted;
        end(run, formatted("{}: {} steps in {}", name_of(run), status.steps,
                           short_duration(status.seconds)));
      } catch (const std::exception& error) {
        const bool usage = dynamic_cast<const UsageError*>(&error) != nullptr;
        status_ = usage ? kWrongUsage : kFailed;
        end(run, formatted("qrush: {}: {}", name_of(run), error.what()));
      }
    }
  }

  RunStatus train_or_resume(const SuiteRun& run) {
    // A resume by itself would have the whole time limit again.
    const auto has_time = [&](const RunStatus& status) {
      show(run, status);
      return status.seconds < run.config.time_limit_seconds.value_or(INFINITY);
    };
    const Callbacks callbacks{.on_progress = has_time, .interrupt = &os::StopSignals::received()};
    if (!exists(run.directory / kConfigFile)) {
      return train(run.config, {.directory = run.directory, .callbacks = callbacks});
    }
    return resume(run.directory,
                  {.overrides = {{"threads", std::to_string(run.config.threads)},
                                 {"checkpoint_every", std::to_string(run.config.checkpoint_every)}},
                   .callbacks = callbacks});
  }

  void show(const SuiteRun& run, const RunStatus& status) {
    const std::scoped_lock lock(mutex_);
    running_[&run] = status;
    if (Clock::now() < next_line_) return;
    next_line_ = Clock::now() + kSuiteLinePeriod;
    for (const auto& [other, latest] : running_) {
      say(formatted("  {}: {}/{}  score {}  {}", name_of(*other),
                    short_count(static_cast<double>(latest.steps)),
                    short_count(static_cast<double>(latest.total_steps)), score_text(latest),
                    short_duration(latest.seconds)));
    }
  }

  void end(const SuiteRun& run, const std::string& line) {
    const std::scoped_lock lock(mutex_);
    running_.erase(&run);
    say(line);
  }

  void say(const std::string& line) { messages_ << line + '\n' << std::flush; }

  const SuitePlan& plan_;
  std::vector<SuiteRun*> queue_;
  std::atomic<size_t> next_ = 0;
  std::atomic<ExitStatus> status_ = kDone;

  /// Guards the rest.
  std::mutex mutex_;
  std::ostream& messages_;
  std::map<const SuiteRun*, RunStatus> running_;
  Clock::time_point next_line_ = Clock::now() + kSuiteLinePeriod;
};

}  // namespace

ExitStatus run_suite(const Arguments& arguments, const CommandContext& context) {
  SuitePlan plan = plan_suite(arguments);
  const ExitStatus status = SuiteTrainer(plan, context.messages).train_all();
  context.results << suite_table(plan);
  if (!context.results.flush()) throw Error("cannot write the results to standard output");
  return status;
}

}  // namespace qrush
