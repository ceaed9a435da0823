#include "train/driver.h"

#include <array>
#include <chrono>
#include <cmath>
#include <exception>

#include "base/text.h"
#include "io/json_text.h"
#include "settings/schema.h"
#include "settings/unused_settings.h"

namespace qrush {
namespace {

constexpr double kProgressPeriodSeconds = 0.1;
constexpr double kShortestCheckpointPeriodSeconds = 60;
constexpr double kCheckpointShareOfTime = 0.01;

// A round of a slow environment is played in parts of about this length, so that a stop is prompt.
constexpr double kLongestPlaySeconds = 0.25;
constexpr int64_t kMostStepsAtOnce = 1 << 20;

class Driver final : LiveRun {
 public:
  Driver(Training& training, const RunDirectory& directory, RunLog& log, const Callbacks& callbacks)
      : training_(training),
        config_(training.config),
        agent_(training.agent()),
        directory_(directory),
        callbacks_(callbacks),
        log_(log),
        seconds_at_start_(training.seconds) {
    schedule_checkpoint(0);
  }

  RunStatus run() {
    if (callbacks_.on_start) callbacks_.on_start(*this);
    check_clock();
    while (true) {
      if (has_reached(training_.next_judging_step()) && !stop_request_) judge();
      if (outcome() != Outcome::kRunning) break;
      if (checkpoint_due_ || has_reached(next_checkpoint_step_)) save(Outcome::kRunning);
      advance();
    }
    RunStatus result = save(outcome());
    if (deferred_error_) std::rethrow_exception(deferred_error_);
    return result;
  }

 private:
  void log(std::string_view name, double value) override {
    log_.add_metric({ended_game_step_.value_or(agent_.steps()),
                     seconds_at_start_ + elapsed_seconds(), std::string(name), value});
  }

  Policy policy() const override { return {training_.last_model(), 1}; }

  Config config() const override { return training_.changes.wanted(config_); }

  // Limits go into config.toml, as a resume's do. Schedules do not, so that it still repeats the
  // run.
  void set(const std::vector<Override>& changes) override {
    const Config before = config();
    const Config after = with_live_changes(before, changes, traits_of(before, training_.spec()));
    if (after.steps < agent_.steps()) {
      throw UsageError(formatted("steps is the run's total, {}, but it has already taken {}",
                                 after.steps, agent_.steps()));
    }
    for (const Setting& setting : all_settings()) {
      const std::optional<double> number = as_real(setting.get(after));
      if (number && setting.text(after) != setting.text(before)) {
        log("settings/" + setting.key, *number);
      }
    }
    training_.changes.ask_for(after);
    Config recorded = config_;
    copy_limits(after, recorded);
    if (recorded == config_) return;
    directory_.write_config(recorded);
    training_.config = recorded;
    if (after.checkpoint_every != before.checkpoint_every) schedule_checkpoint(0);
  }

  bool interrupted() const { return callbacks_.interrupt != nullptr && *callbacks_.interrupt; }

  bool has_reached(int64_t step) const { return agent_.steps() >= step && !agent_.owes_updates(); }

  Outcome outcome() const {
    if (interrupted()) return Outcome::kInterrupted;
    if (training_.reached_stop_score()) return Outcome::kReachedScore;
    if (stop_request_) return *stop_request_;
    return has_reached(config_.steps) ? Outcome::kFinished : Outcome::kRunning;
  }

  void advance() {
    training_.changes.hand_to(agent_);
    const int64_t first_step = agent_.steps();
    const double began = last_clock_check_;
    try {
      record(agent_.advance(
          std::min({config_.steps, training_.next_judging_step(), first_step + steps_at_once_})));
    } catch (const EnvFailure& failure) {
      deferred_error_ = failure.cause;
      stop_request_ = Outcome::kStopped;
      record(failure.ended);
    }
    check_clock();
    pace(agent_.steps() - first_step, last_clock_check_ - began);
  }

  void pace(int64_t steps, double seconds) {
    const double affordable = static_cast<double>(steps) * kLongestPlaySeconds / seconds;
    steps_at_once_ = seconds > kLongestPlaySeconds ? std::max<int64_t>(std::llround(affordable), 1)
                                                   : std::min(2 * steps_at_once_, kMostStepsAtOnce);
  }

  void judge() {
    const auto goes_on = [&] {
      check_clock();
      // Or a time limit shorter than an evaluation would keep every resume from getting past it.
      const bool overruns = stop_request_ == Outcome::kTimeLimit && agent_.steps() == first_step_;
      return (!stop_request_ || overruns) && !interrupted();
    };
    call_user_code([&] {
      if (const auto score = training_.judge(goes_on)) {
        log_.add_evaluation(agent_.steps(), *score);
      }
      return true;
    });
  }

  void record(std::span<const GameRecord> games) {
    for (const GameRecord& game : games) {
      if (!config_.dataset.empty()) {
        log_.add_metric({game.step, seconds_at_start_ + elapsed_seconds(), "offline/mean_loss",
                         game.mean_loss});
        continue;
      }
      Scoreboard& scores = training_.scores;
      scores.add(game.score);
      const Episode episode{scores.games(),  game.step,     seconds_at_start_ + elapsed_seconds(),
                            game.score,      game.length,   game.epsilon,
                            game.mean_max_q, game.mean_loss};
      log_.add(episode, *scores.mean());
      ended_game_step_ = game.step;
      if (callbacks_.on_episode) call_user_code([&] { return callbacks_.on_episode(episode); });
    }
    ended_game_step_.reset();
  }

  void check_clock() {
    const double now = elapsed_seconds();
    last_clock_check_ = now;
    if (config_.time_limit_seconds && now >= *config_.time_limit_seconds) {
      stop_request_ = Outcome::kTimeLimit;
    }
    checkpoint_due_ = config_.checkpoint_every == 0 && now >= next_checkpoint_time_;
    if (now < next_progress_time_) return;
    next_progress_time_ = now + kProgressPeriodSeconds;
    directory_.lock().renew();
    log_.flush();
    if (!callbacks_.on_progress) return;
    call_user_code([&] { return callbacks_.on_progress(status(Outcome::kRunning)); });
  }

  // The agent is between rounds and sound, so an exception can wait until it has been saved.
  template <class Function>
  void call_user_code(const Function& wants_more) {
    if (deferred_error_) return;
    try {
      if (wants_more()) return;
    } catch (...) {
      deferred_error_ = std::current_exception();
    }
    stop_request_ = Outcome::kStopped;
  }

  // The logs are on disk before the checkpoint that counts on them. The files after it follow from
  // it, so they need no wait for the disk: a resume writes them again.
  RunStatus save(Outcome outcome) {
    const double began = elapsed_seconds();
    RunStatus now = status(outcome);
    directory_.lock().renew();
    training_.seconds = now.seconds;
    training_.event_bytes = log_.sync();
    training_.save(directory_ / kCheckpointFile);
    write_model_file(directory_ / kLastModelFile, training_.last_model());
    const ModelFile best = training_.best_model();
    write_model_file(directory_ / kBestModelFile, best);
    replace_file(directory_ / kSummaryFile,
                 json_text({{"outcome", std::string(outcome_name(outcome))},
                            {"steps", now.steps},
                            {"updates", now.updates},
                            {"episodes", now.episodes},
                            {"seconds", std::optional(now.seconds)},
                            {"epsilon", std::optional(now.epsilon)},
                            {"mean_score_100", now.mean_score_100},
                            {"best_model_steps", best.steps}}));
    last_clock_check_ = elapsed_seconds();
    schedule_checkpoint(last_clock_check_ - began);
    now.directory = directory_.path();
    return now;
  }

  void schedule_checkpoint(double last_took_seconds) {
    const int64_t period = config_.checkpoint_every;
    next_checkpoint_step_ = period > 0 ? (agent_.steps() / period + 1) * period : INT64_MAX;
    next_checkpoint_time_ =
        elapsed_seconds() +
        std::max(kShortestCheckpointPeriodSeconds, last_took_seconds / kCheckpointShareOfTime);
    checkpoint_due_ = false;
  }

  RunStatus status(Outcome outcome) const {
    const double elapsed = elapsed_seconds();
    const std::optional<double>& limit = config_.time_limit_seconds;
    return {
        .directory = directory_.path(),
        .outcome = outcome,
        .steps = agent_.steps(),
        .total_steps = config_.steps,
        .updates = agent_.updates(),
        .episodes = training_.scores.games(),
        .seconds = seconds_at_start_ + elapsed,
        .seconds_allowed = limit ? std::optional(std::max(*limit - elapsed, 0.0)) : std::nullopt,
        .epsilon = agent_.epsilon(),
        .mean_score_100 = training_.scores.mean()};
  }

  double elapsed_seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

  Training& training_;
  const Config& config_;
  Agent& agent_;
  const RunDirectory& directory_;
  const Callbacks& callbacks_;
  RunLog& log_;

  const int64_t first_step_ = agent_.steps();
  /// While `on_episode` runs.
  std::optional<int64_t> ended_game_step_;
  std::optional<Outcome> stop_request_;
  std::exception_ptr deferred_error_;

  // Times are in seconds from `start_`.
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  double seconds_at_start_;
  double last_clock_check_ = 0;
  double next_progress_time_ = 0;
  double next_checkpoint_time_ = 0;
  int64_t steps_at_once_ = 1;
  int64_t next_checkpoint_step_ = 0;
  bool checkpoint_due_ = false;
};

}  // namespace

std::string_view outcome_name(Outcome outcome) {
  constexpr std::array kNames{"running",    "finished", "reached-score",
                              "time-limit", "stopped",  "interrupted"};
  return kNames.at(static_cast<size_t>(outcome));
}

RunStatus drive(Training& training, const RunDirectory& directory, RunLog& log,
                const Callbacks& callbacks) {
  return Driver(training, directory, log, callbacks).run();
}

}  // namespace qrush
