// Deep Q-learning. Repeat:
//
//   act      choose a epsilon-greedily from Q(s, .), and step the environment
//   store    put (s, a, r, s', terminal) in the replay
//   sample   draw a minibatch from the replay
//   target   y = r + gamma * (1 - terminal) * max Q_target(s', .)
//   update   move Q(s, a) toward y
//   copy     now and then, Q_target = Q
//
// The arithmetic of `target` and `update` is in objective/sample_loss.h.

#include "agent/dqn.h"

#include <cmath>

#include "agent/schedules.h"

namespace qrush {

void Dqn::run_round() {
  act(round_end());
  store();
  rescale();
  while (update_is_due()) {
    sample();
    target();
    update();
  }
  if (round_has_its_updates()) copy();
}

void Dqn::act(int64_t until_step) {
  learner_->report_updates();  // Their losses belong to the games that go on now.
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
    const std::optional<int> random =
        explorer_.random_action(env, chance_of_exploring, rollout_.allowed_actions(env));
    explores_[env] = random.has_value();
    if (random) rollout_.set_action(env, *random);
    // A random action needs no Q, but the log wants at least one from each game.
    if (!explores_[env] || !rollout_.log().has_max_q(env)) consulted_.push_back(env);
  }

  const BatchValues values = q_of_(rollout_.observations(consulted_));
  for (int i = 0; const int env : consulted_) {
    const std::span<const float> q = values.q[i++];
    const int best = greedy_action(q, rollout_.allowed_actions(env));
    if (!explores_[env]) rollout_.set_action(env, best);
    rollout_.log().add_max_q(env, scaling_.unscaled(q[best]));
  }
}

void Dqn::store() {
  learner_->finish_update();  // See take_head_start.
  episode_ended_in_round_ |= rollout_.store(replay_);
}

void Dqn::sample() {
  replay_.sample(config_.batch_size, sampler_, learner_->batch(),
                 importance_exponent_at(config_, round_start_));
}

void Dqn::target() {
  explorer_.add_novelty(learner_->batch(), round_start_);
  draw_noise();
  learner_->find_targets();
}

void Dqn::update() {
  learner_->begin_update(count_update());
  learner_->finish_update();
}

void Dqn::copy() {
  int64_t copies = times_due(config_.target_update_every, round_start_, steps());
  if (episode_ended_in_round_ && config_.target_update_on_episode_end) ++copies;
  if (copies == 0) return;
  // Several soft copies in a row are one with a larger tau.
  target_->move_towards(*online_, static_cast<float>(1 - std::pow(1 - config_.target_tau, copies)));
  target_copies_ += copies;
}

// A round's first update begins before `act`, so that the learner has something to do during play.
// Its minibatch lacks just that round's few transitions, and play sees the weights from before it.
void Dqn::take_head_start() {
  sample();
  target();
  learner_->begin_update(count_update());
}

}  // namespace qrush
