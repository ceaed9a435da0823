// Fitted Q iteration. Repeat:
//
//   act    play, and keep the most recent (s, a, r, s')
//   fit    train Q_new on all of them, with x = (s, a) and y = r + gamma * max Q(s', .), Q frozen
//   copy   Q = tau * Q_new + (1 - tau) * Q
//
// Q is the target network. Q_new is the online one, which starts each fit equal to Q.

#include "agent/fitted_q.h"

#include <numeric>

namespace qrush {

void FittedQ::run_round(int64_t end) {
  play(end);
  rollout_.store(replay_);
  for (int64_t fits = trainings_due(end); fits > 0; --fits) {
    fit();
    target_.follow(online_, config_.target_tau);
    online_.device->move_towards(*target_.network().device, 1);
    ++target_copies_;
  }
}

void FittedQ::fit() {
  training_set_.resize(replay_.size());
  std::iota(training_set_.begin(), training_set_.end(), replay_.oldest());
  for (int epoch = 0; epoch < config_.fit_epochs; ++epoch) {
    sampler_.shuffle(std::span(training_set_));
    for (std::span<const int64_t> rest = training_set_; !rest.empty();) {
      const size_t count = std::min<size_t>(config_.batch_size, rest.size());
      replay_.gather(rest.first(count), batch_);
      update();
      rest = rest.subspan(count);
    }
  }
}

}  // namespace qrush
