#pragma once

#include <filesystem>
#include <functional>

#include "agent/agent.h"
#include "io/model_file.h"
#include "policy/env_source.h"
#include "settings/warm_settings.h"
#include "train/best_model.h"
#include "train/checkpoint.h"
#include "train/schedule_changes.h"
#include "train/scoreboard.h"

namespace qrush {

/// Everything about a run that is in memory, and so in its checkpoint.
class Training {
 public:
  /// `resumed_steps` is how far the run has come, if it is about to be restored.
  Training(Config settings, EnvSource source, std::optional<int64_t> resumed_steps = {});

  /// For a run that has taken no step. Throws UsageError if the model does not suit it.
  void start_from(const InitialModel& model);

  void save(const FilePath& checkpoint);
  void restore(OpenCheckpoint& checkpoint);

  /// The step at which the network is next considered for the best model.
  int64_t next_judging_step() const { return next_judging_step_; }

  /// Considers it, and gives its mean score if that took an evaluation. That ends as soon as
  /// `goes_on` is false, and the judging then stays due.
  std::optional<double> judge(const std::function<bool()>& goes_on);

  /// For a run that goes on in what may be another environment: no score from before counts. Gives
  /// the best model so far, if it loses that place.
  std::optional<ModelFile> distrust_scores();

  bool reached_stop_score() const;

  ModelFile last_model() const;
  ModelFile best_model() const;

  /// If the run records its play.
  void write_play(const FilePath& file) const;

  Agent& agent() const { return *agent_; }
  const EnvSpec& spec() const { return envs_->spec(); }

  /// As config.toml holds it, which is without `changes`.
  Config config;
  ScheduleChanges changes;
  Scoreboard scores;
  double seconds = 0;
  /// The length of the TensorBoard log.
  uint64_t event_bytes = 0;

 private:
  void persist(Sections& sections);
  void persist_environment(Archive& archive, int version) const;
  std::optional<double> evaluate(const Weights& weights, const std::function<bool()>& goes_on);
  bool is_best(double score) const;
  ModelFile model(int64_t steps, Weights weights) const;

  EnvSource source_;
  ThreadPool pool_;
  std::unique_ptr<EnvGroup> envs_;
  std::unique_ptr<Agent> agent_;
  BestModel best_;
  int64_t judging_period_steps_ = 0;
  int64_t next_judging_step_ = 0;
  int64_t games_when_judged_ = 0;
};

}  // namespace qrush
