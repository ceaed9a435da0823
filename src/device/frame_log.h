#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

// The form in which a replay keeps its frames, and in which a GPU keeps its copy of them. A record
// is a header and then either a whole key frame, or a bit for each piece that differs from a key
// frame's, followed by those pieces.

namespace qrush {

/// Where a frame's record begins in the log. Later frames have larger ids.
using FrameId = uint64_t;
constexpr FrameId kNoFrame = UINT64_MAX;

constexpr size_t kFramePieceBytes = 16;

struct FrameHeader {
  /// The frame before this one in its episode, or kNoFrame.
  FrameId previous;
  /// A key frame names itself.
  FrameId key;
};

/// The bytes from `begin` to `end`. They lie in chunks, whose size is a power of two that divides
/// `begin`, and no record spans two.
struct FrameLog {
  uint64_t begin = 0;
  uint64_t end = 0;
  size_t chunk_bytes = 0;
  std::span<uint8_t* const> chunks;
};

}  // namespace qrush
