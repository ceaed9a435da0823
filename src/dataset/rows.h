#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "qrush/env.h"

// A data set's arrays have a row for each step. A frame's row is its pixels and then its floats.

namespace qrush {

inline constexpr const char* kObservationsArray = "observations";
inline constexpr const char* kActionsArray = "actions";
inline constexpr const char* kRewardsArray = "rewards";
inline constexpr const char* kNextObservationsArray = "next_observations";
inline constexpr const char* kTerminatedArray = "terminated";
inline constexpr const char* kTruncatedArray = "truncated";
// A data set has both of these or neither.
inline constexpr const char* kMasksArray = "action_masks";
inline constexpr const char* kNextMasksArray = "next_action_masks";

inline size_t frame_row_size(const EnvSpec& spec) {
  return spec.frame_pixels() + spec.frame_floats();
}

/// An image alone keeps its axes.
std::vector<int64_t> frame_row_shape(const EnvSpec& spec);

void frame_to_row(const EnvSpec& spec, const uint8_t* frame, std::span<double> row);

/// Returns how many of the numbers it took: it stops at one that the frame cannot hold.
size_t row_to_frame(const EnvSpec& spec, std::span<const double> row, uint8_t* frame);

}  // namespace qrush
