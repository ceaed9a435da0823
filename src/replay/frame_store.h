#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/arena.h"
#include "device/frame_log.h"
#include "qrush/archive.h"

namespace qrush {

/// A log of frames, each stored once and compactly. A key frame is stored whole; the frames that
/// follow it in the same lane (environment) hold only the 16-byte pieces that differ from it, so
/// reading any frame is one copy and a few patches.
class FrameStore {
 public:
  FrameStore(size_t frame_bytes, int lanes);

  /// `previous` is the frame before this one in its episode, or kNoFrame.
  FrameId add(int lane, std::span<const uint8_t> frame, FrameId previous);

  FrameId previous(FrameId id) const { return header(id).previous; }

  /// The key frame that `id` depends on, which may be itself.
  FrameId key(FrameId id) const { return header(id).key; }

  /// The frame's bytes: in place if it is a key frame, else rebuilt in `scratch`.
  const uint8_t* read(FrameId id, uint8_t* scratch) const;
  size_t scratch_bytes() const { return padded_bytes_; }

  /// Starts fetching a frame's first bytes from memory.
  void prefetch(FrameId id) const { __builtin_prefetch(record(id)); }

  /// Whether `add` may have to take more memory, unless `release_before` frees some.
  bool nearly_full() const { return end_ + max_record_bytes() > allocated_end(); }

  /// Lets the memory of earlier frames be used again.
  void release_before(FrameId id);

  /// The least that a frame can take, and what all frames ever added have taken.
  size_t min_record_bytes() const;
  uint64_t written_bytes() const { return end_; }
  uint64_t allocated_bytes() const { return chunks_.size() * chunk_bytes_; }

  FrameLog log() const { return {begin_, end_, chunk_bytes_, chunks_}; }

  void persist(Archive& archive);

  /// Whether `id` is a sound record inside the log; for checking restored state.
  bool holds(FrameId id) const;

 private:
  /// A lane's current key frame and the frames that depend on it.
  struct KeyRun {
    FrameId key = kNoFrame;
    uint64_t frames = 0;
    uint64_t bytes = 0;

    void persist(Archive& archive) { archive(key, frames, bytes); }
  };

  size_t max_record_bytes() const { return sizeof(FrameHeader) + padded_bytes_; }
  size_t mask_bytes() const { return changed_.size() * sizeof(uint64_t); }
  uint64_t allocated_end() const { return begin_ + allocated_bytes(); }
  uint8_t* record(FrameId id) const {
    const uint64_t offset = id - begin_;
    return chunks_[offset >> chunk_shift_] + (offset & (chunk_bytes_ - 1));
  }
  const FrameHeader& header(FrameId id) const {
    return *reinterpret_cast<const FrameHeader*>(record(id));
  }
  size_t find_changes(FrameId key);
  FrameId append(size_t bytes);
  void grow();

  size_t padded_bytes_;
  size_t chunk_bytes_;
  int chunk_shift_;
  Arena arena_;
  /// In the log's order from `begin_`; spare ones last.
  std::vector<uint8_t*> chunks_;
  uint64_t begin_ = 0;
  uint64_t end_ = 0;
  std::vector<KeyRun> key_runs_;

  // The frame being added, padded to whole pieces, and a bit for each piece that is not the key's.
  std::vector<uint8_t> incoming_;
  std::vector<uint64_t> changed_;
};

}  // namespace qrush
