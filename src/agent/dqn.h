#pragma once

#include <vector>

#include "agent/q_agent.h"

namespace qrush {

/// Deep Q-learning (Mnih et al. 2015). The other Q-learning agents arrange the same steps
/// otherwise.
class Dqn : public QAgent {
 public:
  using QAgent::QAgent;

 protected:
  void run_round() override;

  void act(int64_t until_step) override;
  void store();
  void sample();
  void target();
  void update();
  void copy();
  void take_head_start() override;

 private:
  void choose_actions();

  // Working memory, kept so that the loop allocates nothing.
  std::vector<int> consulted_;
  std::vector<bool> explores_;
};

}  // namespace qrush
