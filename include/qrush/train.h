#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "qrush/config.h"
#include "qrush/env.h"
#include "qrush/policy.h"
#include "qrush/settings.h"

namespace qrush {

/// One whole game: a row of episodes.csv.
struct Episode {
  /// Counted from one.
  int64_t number = 0;
  int64_t step = 0;
  double seconds = 0;
  double score = 0;
  int64_t length = 0;
  double epsilon = 0;
  double mean_max_q = 0;
  double mean_loss = 0;
};

enum class Outcome { kRunning, kFinished, kReachedScore, kTimeLimit, kStopped, kInterrupted };

/// As summary.json spells it.
std::string_view outcome_name(Outcome outcome);

/// Where a run stands. Counts and seconds include all that came before a resume.
struct RunStatus {
  std::filesystem::path directory;
  Outcome outcome = Outcome::kRunning;
  int64_t steps = 0;
  int64_t total_steps = 0;
  int64_t updates = 0;
  int64_t episodes = 0;
  double seconds = 0;
  /// Until the time limit, if there is one.
  std::optional<double> seconds_allowed;
  double epsilon = 0;
  /// Of the last 100 games, or of all if there are fewer.
  std::optional<double> mean_score_100;
};

/// What a callback may do to its run. A request that cannot be met gets a UsageError.
class LiveRun {
 public:
  virtual ~LiveRun() = default;

  /// Adds a number to metrics.csv and to TensorBoard, at the step that the callback was told of.
  virtual void log(std::string_view name, double value) = 0;

  /// A copy of the network as it is now.
  virtual Policy policy() const = 0;

  /// The settings, with the changes so far.
  virtual Config config() const = 0;

  /// Makes all of these changes or none; docs/callbacks.md lists the settings that can change.
  /// They act from the next round on, and a resumed run keeps them.
  virtual void set(const std::vector<Override>& changes) = 0;
};

/// Called on the thread that called `train`. A callback that returns false or throws stops the run,
/// after a checkpoint; the exception then goes on to the caller.
struct Callbacks {
  std::function<bool(const Episode&)> on_episode{};
  /// At the start, then about ten times a second.
  std::function<bool(const RunStatus&)> on_progress{};
  /// Stops the run after a checkpoint once it is true. Any thread or signal handler may set it.
  const std::atomic<bool>* interrupt = nullptr;
  /// Called first, with a handle that the other callbacks may use until the run ends.
  std::function<void(LiveRun&)> on_start{};
};

struct TrainOptions {
  /// It must not hold a run. If empty, a new directory under runs/ is made.
  std::filesystem::path directory{};
  /// The caller's own environment. If empty, Config::env names a native one.
  EnvFactory env{};
  Callbacks callbacks{};
};

struct ResumeOptions {
  /// New values of `steps`, `stop_score`, `time_limit_seconds`, `threads` or `checkpoint_every`.
  std::vector<Override> overrides{};
  /// As it was given to `train`.
  EnvFactory env{};
  Callbacks callbacks{};
};

/// Trains until one of the limits in `config`, and leaves a run directory. Throws UsageError, with
/// nothing written, for a request that cannot be met, and Error for a failure.
RunStatus train(const Config& config, const TrainOptions& options = {});

/// Continues a run from its checkpoint, exactly as if it had never stopped. New `steps` extend a
/// run that has ended, also past a `stop_score` that it reached.
RunStatus resume(const std::filesystem::path& directory, const ResumeOptions& options = {});

}  // namespace qrush
