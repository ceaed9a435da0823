#pragma once

#include <cmath>
#include <optional>
#include <vector>

#include "base/sections.h"
#include "qrush/config.h"
#include "replay/replay.h"

namespace qrush {

/// Chooses the random actions of ε-greedy play. Where every step pays the same, those alone seldom
/// get anywhere, so until the rewards have changed often enough to learn from, it does two more
/// things if the settings ask:
///
/// - `random_hold_max`: it holds a random action for k or more steps with a chance of 1 / k
///   (Dabney, Ostrovski and Barreto 2021).
/// - `novelty_bonus`: it pays for an observation by one over the root of its count (Strehl and
///   Littman 2008). That needs observations that come again, as in a grid world.
///
/// With either, ε also stays up until the rewards have changed a few times.
class Explorer final : private ReplayListener {
 public:
  /// `config`, `replay` and `random` outlive it.
  Explorer(const Config& config, const EnvSpec& spec, int envs, Replay& replay, Random& random);
  Explorer(const Explorer&) = delete;
  Explorer& operator=(const Explorer&) = delete;

  /// Nothing if `env` is to take its best action.
  std::optional<int> random_action(int env, double epsilon, ActionMask allowed);

  /// Adds the bonus, by the present counts, to the rewards of a batch from the replay.
  void add_novelty(Batch& batch, int64_t step) const;

  void persist(Sections& sections);

 private:
  struct Lane {
    int held_action = 0;
    int steps_to_hold = 0;
    float last_reward = NAN;
  };

  void frame_added(std::span<const uint8_t> frame) override;
  void transition_added(int64_t number, int lane, float reward, bool terminal) override;

  bool is_on() const { return longest_hold_steps_ > 1 || !counts_.empty(); }
  /// From 1, while the rewards tell nothing, to 0.
  double need() const;

  const Config& config_;
  const int actions_;
  Random& random_;
  int longest_hold_steps_ = 1;
  std::vector<Lane> lanes_;
  int64_t reward_changes_ = 0;

  /// By the hash of a frame.
  std::vector<uint32_t> counts_;
  /// For each transition in the replay, the place among `counts_` of the frame that it ended in.
  std::vector<uint32_t> places_;
  uint32_t newest_place_ = 0;
  /// The frames that had come before, less those that had not.
  int64_t excess_of_repeats_ = 0;
};

}  // namespace qrush
