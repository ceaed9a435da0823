#pragma once

#include <vector>

#include "base/arena.h"
#include "device/q_pass.h"

namespace qrush::cpu {

/// While the target network is frozen, a transition that is drawn again gets the Q that it had,
/// which has the same bits as a fresh one. For objectives whose value is Q itself.
class RememberedValues {
 public:
  RememberedValues(int64_t transitions, const EnvSpec& spec);

  /// The values of the batch's next observations, valid until the next call. `version` is above
  /// zero, and changes whenever the weights behind `pass` do.
  BatchValues operator()(const Batch& batch, QPass& pass, int64_t version);

 private:
  /// What an entry holds values of.
  struct Stamp {
    int64_t transition;
    int64_t version;

    bool operator==(const Stamp&) const = default;
  };

  size_t actions_;
  size_t history_;
  Arena arena_;
  std::span<Stamp> stamps_;
  std::span<float> remembered_;
  std::vector<size_t> missed_entries_;
  std::vector<const uint8_t*> missed_observations_;
  std::vector<float> q_;
};

}  // namespace qrush::cpu
