#pragma once

#include <vector>

#include "agent/q_network.h"
#include "base/arena.h"
#include "replay/replay.h"

namespace qrush {

/// The frozen copy of the network that values next states. While it stays frozen, a transition
/// that is drawn again gets its remembered values, which have the same bits as fresh ones.
class TargetNetwork {
 public:
  TargetNetwork(const Config& config, const EnvSpec& spec, const Device& device);

  /// The values of the batch's next observations, valid until the next call.
  const ActionValues& next_values(const Batch& batch);

  /// target = tau * online + (1 - tau) * target
  void follow(const QNetwork& online, double tau);

  const QNetwork& network() const { return network_; }

  void persist(Archive& archive);

 private:
  /// What an entry of the memory holds values of.
  struct Stamp {
    int64_t transition;
    int64_t version;

    bool operator==(const Stamp&) const = default;
  };

  QNetwork network_;
  QPass pass_{network_};
  int64_t version_ = 1;

  Arena arena_;
  /// Both empty where transitions would seldom be drawn twice.
  std::span<Stamp> stamps_;
  std::span<float> remembered_;
  std::vector<size_t> missed_entries_;
  std::vector<const uint8_t*> missed_observations_;
  ActionValues values_;
};

}  // namespace qrush
