#pragma once

#include <cstdint>
#include <vector>

#include "device/frame_log.h"
#include "math/actions.h"
#include "qrush/env.h"

namespace qrush {

/// The mask that an environment of `spec` appended to `frame`.
inline ActionMask mask_of(const EnvSpec& spec, const uint8_t* frame) {
  return {frame + spec.frame_bytes(), spec.masks_actions ? spec.action_names.size() : 0};
}

/// Transitions drawn from a replay. Its frames are valid until either is next written to.
struct Batch {
  /// The learning target of a sample is `reward + discount * value of the next observation`.
  struct Sample {
    /// Discounted and summed over up to n steps.
    float reward;
    /// gamma to the power of those steps, or zero after a terminal.
    float discount;
    /// The number of the transition that ended in the next observation.
    int64_t last_transition;
  };

  int size() const { return static_cast<int>(samples.size()); }

  /// A sample's share of the loss.
  float share(int sample) const {
    return (weights.empty() ? 1 : weights[sample]) / static_cast<float>(size());
  }

  /// The newest frame of a sample's observation, and of its next one.
  const uint8_t* frame(int sample) const { return observations[newest(sample)]; }
  const uint8_t* next_frame(int sample) const { return next_observations[newest(sample)]; }

  std::vector<Sample> samples;
  std::vector<int> actions;
  /// Each sample's weight in the loss, at most 1. Empty if all count alike.
  std::vector<float> weights;
  /// Both in the form of Observations.
  std::vector<const uint8_t*> observations;
  std::vector<const uint8_t*> next_observations;
  /// Holds the frames that had to be rebuilt.
  std::vector<uint8_t> scratch;

  /// If set, the replay rebuilds no frame. It names those of all the observations and then of all
  /// the next ones, for a device that has its own copy of `log`. kNoFrame stands for zeros.
  bool names_frames = false;
  std::vector<FrameId> frame_ids;
  FrameLog log;

 private:
  size_t newest(int sample) const { return (sample + 1) * (observations.size() / size()) - 1; }
};

}  // namespace qrush
