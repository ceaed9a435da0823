#pragma once

#include <cstdint>
#include <span>

namespace qrush {

/// A batch of observations: for each in turn, a pointer to each of its frames, oldest first.
/// Observations that share a frame share its bytes, so nothing is copied to stack them.
using Observations = std::span<const uint8_t* const>;

}  // namespace qrush
