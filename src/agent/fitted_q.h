#pragma once

#include "agent/dqn.h"
#include "agent/epochs.h"

namespace qrush {

/// Fitted Q iteration (Riedmiller 2005): DQN's acting, targets and loss on another schedule.
class FittedQ final : public Dqn {
 public:
  using Dqn::Dqn;

 private:
  void run_round() override;
  void adopt_fit();
  int64_t updates_in_round() const override { return trainings_due() * epochs_.minibatches(); }
  void persist_pause(Archive& archive) override { archive(epochs_); }

  Epochs epochs_{replay_, config_};
};

}  // namespace qrush
