// Fitted Q iteration. Repeat:
//
//   act    play, and keep the most recent (s, a, r, s')
//   fit    train Q_new on all of them, with x = (s, a) and y = r + gamma * max Q(s', .), Q frozen
//   copy   Q = tau * Q_new + (1 - tau) * Q
//
// Q is the target network. Q_new is the online one, which starts each fit equal to Q.

#include "agent/fitted_q.h"

namespace qrush {

void FittedQ::run_round() {
  act(round_end());
  store();
  rescale();
  while (update_is_due()) {
    const int64_t number = round_updates_ % epochs_.minibatches();
    replay_.gather(epochs_.minibatch(number, sampler_), learner_->batch());
    target();
    update();
    if (number + 1 == epochs_.minibatches()) adopt_fit();
  }
}

void FittedQ::adopt_fit() {
  target_->move_towards(*online_, static_cast<float>(config_.target_tau));
  online_->move_towards(*target_, 1);
  ++target_copies_;
}

}  // namespace qrush
