#pragma once

#include <memory>
#include <vector>

#include "device/network.h"

namespace qrush {

/// The inputs of a state-action network: each state followed by a one-hot action.
class StateActionInputs {
 public:
  /// Pairs each observation with its action or, if `actions` is empty, with every action in turn.
  Observations operator()(const EnvSpec& spec, Observations observations,
                          std::span<const int> actions = {});

 private:
  std::vector<float> values_;
  std::vector<const uint8_t*> rows_;
};

/// Runs a network forward, and reads its outputs as the values of actions.
class QPass {
 public:
  QPass(const Network& network, EnvSpec spec, NetworkForm form, const Objective& objective);

  /// Valid until the next call.
  BatchValues operator()(Observations observations);

 private:
  std::unique_ptr<Pass> pass_;
  EnvSpec spec_;
  NetworkForm form_;
  Objective objective_;
  StateActionInputs inputs_;
  std::vector<float> q_;
  std::vector<float> values_;
};

}  // namespace qrush
