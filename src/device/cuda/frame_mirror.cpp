#include "device/cuda/frame_mirror.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "base/text.h"

namespace qrush::cuda {

bool FrameMirror::catch_up(const FrameLog& log) {
  const size_t needed_bytes = round_up(log.end - log.begin, log.chunk_bytes);
  const bool grows = needed_bytes > ring_.size();
  if (grows) {
    ring_ = {};  // So that the old and the new need not fit at once.
    try {
      ring_ = {context_.gpu(), round_up(needed_bytes + needed_bytes / 4, log.chunk_bytes)};
    } catch (const Error& error) {
      throw Error(
          formatted("{}. The replay's frames have outgrown it: resume with device cpu, or start "
                    "again with a smaller replay_capacity",
                    error.what()));
    }
    forget();
  }
  for (sent_end_ = std::max(sent_end_, log.begin); sent_end_ < log.end;) {
    const size_t offset = sent_end_ % log.chunk_bytes;
    const size_t bytes = std::min<uint64_t>(log.chunk_bytes - offset, log.end - sent_end_);
    const uint8_t* chunk = log.chunks[(sent_end_ - log.begin) / log.chunk_bytes];
    context_.upload(std::span(chunk + offset, bytes), ring_.data() + sent_end_ % ring_.size());
    sent_end_ += bytes;
  }
  return grows;
}

}  // namespace qrush::cuda
