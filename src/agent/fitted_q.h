#pragma once

#include <vector>

#include "agent/dqn.h"

namespace qrush {

/// Fitted Q iteration (Riedmiller 2005): DQN's acting, targets and loss on another schedule.
class FittedQ final : public Dqn {
 public:
  using Dqn::Dqn;

 private:
  void run_round(int64_t end) override;
  void fit();

  std::vector<int64_t> training_set_;
};

}  // namespace qrush
