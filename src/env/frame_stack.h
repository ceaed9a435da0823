#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "qrush/env.h"

namespace qrush {

/// The last `history` frames of one episode, which together are its present observation.
class FrameStack {
 public:
  FrameStack(const EnvSpec& spec, size_t frame_bytes)
      : history_(spec.history),
        pads_with_zeros_(spec.padding == EnvSpec::Padding::kZeros),
        frame_bytes_(frame_bytes),
        ring_(frame_bytes * history_) {}

  void begin_episode(std::span<const uint8_t> first_frame) {
    if (pads_with_zeros_) std::ranges::fill(ring_, 0);
    for (int copies = pads_with_zeros_ ? 1 : history_; copies > 0; --copies) push(first_frame);
  }

  void push(std::span<const uint8_t> frame) {
    newest_ = (newest_ + 1) % history_;
    std::ranges::copy(frame, &ring_[newest_ * frame_bytes_]);
  }

  const uint8_t* newest() const { return &ring_[newest_ * frame_bytes_]; }

  /// Appends each frame's address, oldest first.
  void list(std::vector<const uint8_t*>& frames) const {
    for (int later = 1; later <= history_; ++later) {
      frames.push_back(&ring_[(newest_ + later) % history_ * frame_bytes_]);
    }
  }

  /// The frames one after another, oldest first.
  std::vector<uint8_t> joined() const {
    std::vector<uint8_t> bytes(ring_.size());
    join(bytes.data());
    return bytes;
  }
  void join(uint8_t* into) const {
    std::ranges::rotate_copy(ring_, ring_.begin() + (newest_ + 1) * frame_bytes_, into);
  }

  void persist_frames(Archive& archive) { archive.bytes(std::as_writable_bytes(std::span(ring_))); }
  void persist_newest(Archive& archive) {
    archive(newest_);
    Archive::require(newest_ >= 0 && newest_ < history_, "place of the newest frame");
  }

 private:
  int history_;
  bool pads_with_zeros_;
  size_t frame_bytes_;
  std::vector<uint8_t> ring_;
  int newest_ = 0;
};

}  // namespace qrush
