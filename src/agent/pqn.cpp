// PQN: Q-learning with no target network and no old experience. Repeat:
//
//   act      play a short rollout in each of many environments
//   return   from each rollout's end backward,
//            G = r + gamma * (1 - terminal) * (lambda * G' + (1 - lambda) * max Q(s', .)),
//            with max Q(s', .) for G' where the episode or the rollout was cut off
//   update   for a few epochs of minibatches, move Q(s, a) toward G

#include "agent/pqn.h"

#include <cmath>

namespace qrush {

void Pqn::run_round() {
  act(round_end());
  rescale();
  if (round_updates_ == 0) find_returns();
  while (update_is_due()) {
    sample_returns();
    target();
    update();
  }
}

void Pqn::act(int64_t until_step) {
  Dqn::act(until_step);
  store();
}

void Pqn::find_returns() {
  returns_.resize(replay_.size());
  for (int env = 0; env < rollout_.size(); ++env) {
    replay_.list_lane(env, transitions_);
    for (std::span<const int64_t> rest = transitions_; !rest.empty();) {
      const auto latest = rest.last(std::min<size_t>(rest.size(), config_.batch_size));
      rest = rest.first(rest.size() - latest.size());
      replay_.gather(latest, steps_);
      const BatchValues next = q_of_(steps_.next_observations);
      for (int i = steps_.size() - 1; i >= 0; --i) {
        float value =
            next.q[i][greedy_action(next.q[i], mask_of(rule_.spec, steps_.next_frame(i)))];
        if (const std::optional<int64_t> successor = replay_.successor(latest[i])) {
          value = std::lerp(value, return_of(*successor), static_cast<float>(config_.q_lambda));
        }
        return_of(latest[i]) = steps_.samples[i].reward + steps_.samples[i].discount * value;
      }
    }
  }
}

void Pqn::sample_returns() {
  const std::span<const int64_t> drawn = epochs_.minibatch(round_updates_, sampler_);
  Batch& batch = learner_->batch();
  replay_.gather(drawn, batch);
  for (int i = 0; i < batch.size(); ++i) batch.samples[i].reward = return_of(drawn[i]);
}

void Pqn::persist_pause(Archive& archive) {
  archive(epochs_, returns_);
  Archive::require(std::ssize(returns_) == replay_.size(), "count of returns");
}

}  // namespace qrush
