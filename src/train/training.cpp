#include "train/training.h"

#include <cmath>

#include "agent/cql.h"
#include "base/random.h"
#include "base/text.h"
#include "dataset/reading.h"
#include "dataset/writing.h"
#include "env/history.h"
#include "nn/input_scaling.h"
#include "policy/evaluation.h"
#include "settings/offline_settings.h"
#include "settings/settings.h"
#include "train/warm_start.h"

namespace qrush {
namespace {

// Judging by training games copies the weights, so the larger the network, the rarer it is.
int64_t affordable_judging_period(const Weights& weights) {
  constexpr size_t kWeightsCopiedPerStep = 128;
  constexpr size_t kShortestPeriodSteps = 256;
  size_t count = 0;
  for (const Tensor& tensor : weights) count += tensor.values.size();
  return static_cast<int64_t>(std::max(count / kWeightsCopiedPerStep, kShortestPeriodSteps));
}

// An update can ruin the weights before any loss shows it.
void require_finite(const Weights& weights, int64_t step) {
  for (const Tensor& tensor : weights) {
    if (std::ranges::all_of(tensor.values, [](float x) { return std::isfinite(x); })) continue;
    throw Error(
        formatted("the network has diverged: {} is not finite at step {}", tensor.name, step));
  }
}

EnvSpec spec_of(const EnvSource& source) {
  return source.profile.spec.channels > 0 ? source.profile.spec : source.single(0)->spec();
}

}  // namespace

Training::Training(Config settings, EnvSource source, std::optional<int64_t> resumed_steps)
    : config(std::move(settings)), source_(std::move(source)), pool_(thread_count(config.threads)) {
  if (config.eval_every > 0 && config.eval_every <= config.steps && !source_.single) {
    throw UsageError("eval_every needs environments of its own, so give a factory, not instances");
  }
  const bool offline = !config.dataset.empty();
  if (offline) switch_off_play(config);
  envs_ = offline ? idle_env_group(with_history(config, spec_of(source_)))
                  : source_.training_group(config, resumed_steps.value_or(0), pool_);
  validate(envs_->spec());
  std::optional<PlayLog> dataset;
  if (offline && !resumed_steps) {
    dataset.emplace(read_dataset(config.dataset, source_, envs_->spec()));
    config.replay_capacity = std::max<int64_t>(dataset->size(), config.batch_size);
  }
  agent_ = make_agent(config, *envs_, pool_, dataset ? &*dataset : nullptr);
  judging_period_steps_ =
      config.eval_every > 0 ? config.eval_every : affordable_judging_period(agent_->weights());
  next_judging_step_ = judging_period_steps_;
}

void Training::start_from(const InitialModel& model) {
  agent_->start_from(inherited_weights(model, config, envs_->spec()),
                     model.has_head_for(config, envs_->spec()));
  if (config.eval_every > 0) next_judging_step_ = 0;  // It may never be bettered.
}

void Training::write_play(const FilePath& file) const {
  if (const PlayLog* play = agent_->play()) {
    write_dataset(*play, source_.action_numbers(envs_->spec()), source_, file);
  }
}

void Training::save(const FilePath& checkpoint) {
  require_finite(agent_->weights(), agent_->steps());
  save_checkpoint(checkpoint, config, [&](Sections& sections) { persist(sections); });
}

void Training::restore(OpenCheckpoint& checkpoint) {
  checkpoint.read(envs_->spec(), [&](Sections& sections) { persist(sections); });
}

void Training::persist(Sections& sections) {
  sections.required("environment", 2,
                    [&](Archive& archive, int version) { persist_environment(archive, version); });
  sections.members("progress", 1, seconds, event_bytes, scores, next_judging_step_,
                   games_when_judged_);
  changes.persist(sections, *agent_);
  agent_->persist(sections);
  sections.required("best_model", 1,
                    [&](Archive& archive, int) { best_.persist(archive, agent_->weights()); });
}

void Training::persist_environment(Archive& archive, int version) const {
  EnvSpec spec = envs_->spec();
  bool persistent = envs_->persistent();
  archive(spec.kind, spec.channels, spec.height, spec.width, spec.history, spec.padding,
          spec.action_names, spec.masks_actions, persistent);
  if (version > 1) archive(spec.numbers_beside_image);
  require_same_spec(spec, envs_->spec());
  if (persistent != envs_->persistent()) {
    throw Error("the run had another environment: only one of the two can save its state");
  }
}

std::optional<double> Training::evaluate(const Weights& weights,
                                         const std::function<bool()>& goes_on) {
  QFunction q_function(config, envs_->spec(), weights, pool_);
  // Every evaluation has the same seed, so that networks are compared on the same starts.
  const EvalOptions options{.episodes = config.eval_episodes,
                            .seed = Random(config.seed, Stream::kEvaluation).bits(),
                            .epsilon = config.eval_epsilon,
                            .env = source_.single,
                            .concurrent_games = source_.concurrent_games};
  return play_games(q_function, envs_->spec(), options, pool_, goes_on)
      .transform(&Evaluation::mean);
}

std::optional<double> Training::judge(const std::function<bool()>& goes_on) {
  const int64_t steps = agent_->steps();
  std::optional<double> evaluated;
  if (config.eval_every > 0) {
    if (best_.needs_new_score()) {
      const std::optional<double> score = evaluate(best_.weights, goes_on);
      if (!score) return std::nullopt;
      best_.score = *score;
    }
    Weights weights = agent_->weights();
    evaluated = evaluate(weights, goes_on);
    if (!evaluated) return std::nullopt;
    if (is_best(*evaluated)) best_ = {std::move(weights), *evaluated, steps};
  } else if (scores.full() && scores.games() > games_when_judged_ && is_best(*scores.mean())) {
    best_ = {agent_->weights(), *scores.mean(), steps};
  }
  games_when_judged_ = scores.games();
  next_judging_step_ = steps + judging_period_steps_;
  return evaluated;
}

// An environment that takes up its saved state plays on as the same one, and its resume is exact.
// A new evaluation does not disturb that, as it gives the old score unless something has changed.
std::optional<ModelFile> Training::distrust_scores() {
  if (config.eval_every > 0) best_.score = NAN;
  if (envs_->persistent()) return std::nullopt;
  std::optional<ModelFile> displaced;
  if (!best_.weights.empty()) displaced = model(best_.steps, best_.weights);
  if (config.eval_every == 0) best_ = {};
  scores.forget_scores();
  games_when_judged_ = scores.games();
  return displaced;
}

bool Training::is_best(double score) const {
  return config.best_model == BestModelChoice::kHighestScore && best_.beaten_by(score);
}

bool Training::reached_stop_score() const {
  // Only between rounds, or evaluations, which split them, could move the step at which a run
  // stops.
  return config.stop_score && scores.full() && *scores.mean() >= *config.stop_score &&
         agent_->between_rounds();
}

ModelFile Training::last_model() const { return model(agent_->steps(), agent_->weights()); }

// The present network may win here without being recorded, so that where a run is saved or
// stopped has no effect on its later course.
ModelFile Training::best_model() const {
  const bool improved =
      config.eval_every == 0 && scores.games() > games_when_judged_ && is_best(*scores.mean());
  const bool doubtful = best_.needs_new_score() && !envs_->persistent();
  return best_.weights.empty() || improved || doubtful ? last_model()
                                                       : model(best_.steps, best_.weights);
}

ModelFile Training::model(int64_t steps, Weights weights) const {
  drop_needless_origin(weights);
  return {acting_settings_toml(config),
          envs_->spec(),
          source_.action_numbers(envs_->spec()),
          steps,
          std::move(weights),
          source_.spaces_json()};
}

}  // namespace qrush
