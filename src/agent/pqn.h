#pragma once

#include <vector>

#include "agent/dqn.h"
#include "agent/epochs.h"

namespace qrush {

/// Parallelised Q-learning (Gallici et al. 2024). Its replay holds just the last rollout.
class Pqn final : public Dqn {
 public:
  using Dqn::Dqn;

 private:
  void run_round() override;
  void act(int64_t until_step) override;
  void find_returns();
  void sample_returns();

  int64_t round_end() const override { return round_start_ + replay_.capacity(); }
  int64_t updates_in_round() const override { return epochs_.minibatches(); }
  void persist_pause(Archive& archive) override;

  float& return_of(int64_t transition) { return returns_[transition - replay_.oldest()]; }

  Epochs epochs_{replay_, config_};
  std::vector<float> returns_;

  // Working memory.
  std::vector<int64_t> transitions_;
  Batch steps_;
};

}  // namespace qrush
