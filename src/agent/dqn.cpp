// Deep Q-learning. Repeat:
//
//   act      choose a epsilon-greedily from Q(s, .), and step the environment
//   store    put (s, a, r, s', terminal) in the replay
//   sample   draw a minibatch from the replay
//   target   y = r + gamma * (1 - terminal) * max Q_target(s', .)
//   update   move Q(s, a) toward y
//   copy     now and then, Q_target = Q

#include "agent/dqn.h"

#include <cmath>

#include "agent/schedules.h"
#include "math/q_learning.h"

namespace qrush {

std::span<const GameRecord> Dqn::advance(int64_t step_limit) {
  rollout_.log().forget_ended();
  refresh_online_noise();
  const int64_t end = round_end();
  if (step_limit < end) {
    play(step_limit);  // A later call finishes the round, as if nothing had come between.
  } else {
    run_round(end);
    round_start_ = end;
  }
  return rollout_.log().ended();
}

void Dqn::run_round(int64_t end) {
  int64_t updates = trainings_due(end) * config_.updates_per_train;

  // The round's first minibatch is drawn from the replay as the round found it, so that play can
  // go on during its backward pass. Nothing changes the weights until both are done.
  if (updates > 0 && replay_.size() > 0) {
    sample();
    update([&] { play(end); });
    --updates;
  } else {
    play(end);
  }
  const bool episode_ended = rollout_.store(replay_);

  for (; updates > 0; --updates) {
    sample();
    update();
  }

  int64_t copies = times_due(config_.target_update_every, round_start_, end);
  if (episode_ended && config_.target_update_on_episode_end) ++copies;
  if (copies > 0) {
    // Several soft copies in a row are one with a larger tau.
    target_.follow(online_, 1 - std::pow(1 - config_.target_tau, copies));
    target_copies_ += copies;
  }
}

void Dqn::play(int64_t until_step) {
  finish_updates();
  while (steps() < until_step) {
    if (rollout_.needs_actions()) choose_actions();
    rollout_.step(until_step);
  }
}

void Dqn::choose_actions() {
  const double chance_of_exploring = epsilon();
  explores_.resize(rollout_.size());
  consulted_.clear();
  for (int env = 0; env < rollout_.size(); ++env) {
    explores_[env] = exploration_.chance(chance_of_exploring);
    if (explores_[env]) {
      rollout_.set_action(
          env, random_action(exploration_, online_.actions(), rollout_.allowed_actions(env)));
    }
    // A random action needs no Q, but the log wants at least one from each game.
    if (!explores_[env] || !rollout_.log().has_max_q(env)) consulted_.push_back(env);
  }

  const ActionValues& values = acting_(rollout_.observations(consulted_));
  for (int i = 0; const int env : consulted_) {
    const std::span<const float> q = values.q_of(i++);
    const int best = greedy_action(q, rollout_.allowed_actions(env));
    if (!explores_[env]) rollout_.set_action(env, best);
    rollout_.log().add_max_q(env, q[best]);
  }
}

void Dqn::sample() {
  replay_.sample(config_.batch_size, sampler_, batch_,
                 importance_exponent_at(config_, round_start_));
}

void Dqn::compute_targets() {
  const ActionValues& next = target_.next_values(batch_);
  // Double Q-learning lets the online network choose the action that the target network values.
  const ActionValues& chooser = config_.double_q ? choosing_next_(batch_.next_observations) : next;

  const int atoms = online_.atoms();
  targets_.resize(batch_.size() * atoms);
  for (int i = 0; i < batch_.size(); ++i) {
    const Batch::Sample& sample = batch_.samples[i];
    const int best = greedy_action(chooser.q_of(i), mask_of(online_.spec, batch_.next_frame(i)));
    learning_target(online_.support, sample.reward, sample.discount, next.value_of(i, best),
                    std::span(targets_).subspan(i * atoms, atoms));
  }
}

void Dqn::update(const std::function<void()>& meanwhile) {
  refresh_online_noise();
  refresh_target_noise();
  if (queue_) return queue_update(meanwhile);  // A GPU runs the stages below by itself.

  std::span<const float> predictions;
  together([&] { compute_targets(); },
           [&] { predictions = trainer_.predict(batch_.observations, batch_.actions); });
  const float loss = compute_loss(predictions);
  together([&] { meanwhile ? meanwhile() : void(); }, [&] { trainer_.backward(slopes_); });
  record_update(loss, errors_);
  trainer_.apply(learning_rate_at(config_, steps()));
  ++updates_;
}

// Returns the minibatch's mean loss, and leaves its derivatives in `slopes_`.
float Dqn::compute_loss(std::span<const float> predictions) {
  const size_t atoms = online_.atoms();
  slopes_.resize(predictions.size());
  errors_.resize(batch_.size());
  float mean = 0;
  for (int i = 0; i < batch_.size(); ++i) {
    const auto own = [&](auto all) { return all.subspan(i * atoms, atoms); };
    const PredictionLoss loss =
        prediction_loss(config_.loss, own(predictions), own(std::span(targets_)), batch_.share(i),
                        own(std::span(slopes_)));
    mean += loss.weighted;
    errors_[i] = loss.error;
  }
  return mean;
}

}  // namespace qrush
