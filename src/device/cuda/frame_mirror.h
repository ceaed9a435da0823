#pragma once

#include "device/cuda/context.h"
#include "device/frame_log.h"

namespace qrush::cuda {

/// The device's copy of a replay's frames, as compact as the replay's own. It is a ring of whole
/// chunks, so a frame's id gives its address, and each frame is sent once.
class FrameMirror {
 public:
  explicit FrameMirror(Context& context) : context_(context) {}

  /// Sends what `log` has gained. Returns whether the ring had to grow, and so has moved.
  bool catch_up(const FrameLog& log);

  /// The next `catch_up` sends everything.
  void forget() { sent_end_ = 0; }

  const Array<uint8_t>& ring() const { return ring_; }

 private:
  Context& context_;
  Array<uint8_t> ring_;
  uint64_t sent_end_ = 0;
};

}  // namespace qrush::cuda
