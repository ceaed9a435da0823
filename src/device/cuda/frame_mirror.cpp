#include "device/cuda/frame_mirror.h"

#include <algorithm>
#include <bit>

#include "base/arithmetic.h"

namespace qrush::cuda {

bool FrameMirror::catch_up(const FrameLog& log) {
  const size_t needed_bytes = round_up(log.end - log.begin, log.chunk_bytes);
  const bool grows = needed_bytes > ring_.size();
  if (grows) {
    ring_ = {};  // So that the old and the new need not fit at once.
    ring_ = {context_.gpu(), std::bit_ceil(needed_bytes)};
    forget();
  }
  for (sent_end_ = std::max(sent_end_, log.begin); sent_end_ < log.end;) {
    const size_t offset = sent_end_ % log.chunk_bytes;
    const size_t bytes = std::min(log.chunk_bytes - offset, log.end - sent_end_);
    const uint8_t* chunk = log.chunks[(sent_end_ - log.begin) / log.chunk_bytes];
    context_.upload(std::span(chunk + offset, bytes), ring_.data() + sent_end_ % ring_.size());
    sent_end_ += bytes;
  }
  return grows;
}

}  // namespace qrush::cuda
