#include "replay/frame_store.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/arithmetic.h"

namespace qrush {
namespace {

// A key frame keeps its chunk alive, so a still picture must not lean on one for ever.
constexpr uint64_t kMaxFramesPerKey = 256;
// Records do not span chunks, and this many to a chunk keep the unused ends small.
constexpr size_t kMinRecordsPerChunk = 128;

// Calls `visit(offset in the frame)` for each piece whose bit is set.
template <class Visit>
void for_each_piece(std::span<const uint64_t> mask, const Visit& visit) {
  for (size_t word = 0; word < mask.size(); ++word) {
    for (uint64_t bits = mask[word]; bits != 0; bits &= bits - 1) {
      visit((word * 64 + std::countr_zero(bits)) * kFramePieceBytes);
    }
  }
}

}  // namespace

FrameStore::FrameStore(size_t frame_bytes, int lanes)
    : padded_bytes_(round_up(frame_bytes, kFramePieceBytes)),
      chunk_bytes_(std::bit_ceil(kMinRecordsPerChunk * std::max<size_t>(max_record_bytes(), 512))),
      chunk_shift_(std::countr_zero(chunk_bytes_)),
      key_runs_(lanes),
      incoming_(padded_bytes_),
      changed_(divide_up(padded_bytes_ / kFramePieceBytes, 64)) {}

size_t FrameStore::min_record_bytes() const {
  return sizeof(FrameHeader) +
         std::min<uint64_t>(padded_bytes_, mask_bytes() + padded_bytes_ / kMaxFramesPerKey);
}

FrameId FrameStore::add(int lane, std::span<const uint8_t> frame, FrameId previous) {
  std::ranges::copy(frame, incoming_.begin());
  KeyRun& run = key_runs_[lane];
  // A run is cheapest per frame if it ends once a difference costs more than its average so far.
  const bool may_follow = run.key != kNoFrame && run.frames < kMaxFramesPerKey;
  const size_t difference_bytes = may_follow ? find_changes(run.key) : 0;
  const bool is_key = !may_follow || difference_bytes * run.frames >= run.bytes;
  const size_t bytes = is_key ? padded_bytes_ : difference_bytes;

  const FrameId id = append(sizeof(FrameHeader) + bytes);
  if (is_key) run = {.key = id};
  run.frames += 1;
  run.bytes += bytes;

  uint8_t* out = record(id);
  const auto write = [&out](const void* from, size_t size) {
    std::memcpy(out, from, size);
    out += size;
  };
  const FrameHeader links{previous, run.key};
  write(&links, sizeof(links));
  if (is_key) {
    write(incoming_.data(), padded_bytes_);
  } else {
    write(changed_.data(), mask_bytes());
    for_each_piece(changed_, [&](size_t offset) { write(&incoming_[offset], kFramePieceBytes); });
  }
  return id;
}

// Fills `changed_`, and returns the size of the difference.
size_t FrameStore::find_changes(FrameId key) {
  const uint8_t* key_bytes = record(key) + sizeof(FrameHeader);
  std::ranges::fill(changed_, 0);
  size_t bytes = mask_bytes();
  for (size_t piece = 0; piece < padded_bytes_ / kFramePieceBytes; ++piece) {
    const size_t offset = piece * kFramePieceBytes;
    if (std::memcmp(&incoming_[offset], key_bytes + offset, kFramePieceBytes) == 0) continue;
    changed_[piece / 64] |= uint64_t{1} << (piece % 64);
    bytes += kFramePieceBytes;
  }
  return bytes;
}

const uint8_t* FrameStore::read(FrameId id, uint8_t* scratch) const {
  const uint8_t* key_bytes = record(key(id)) + sizeof(FrameHeader);
  if (key(id) == id) return key_bytes;
  std::memcpy(scratch, key_bytes, padded_bytes_);
  const uint8_t* mask = record(id) + sizeof(FrameHeader);
  const uint8_t* piece = mask + mask_bytes();
  for_each_piece({reinterpret_cast<const uint64_t*>(mask), changed_.size()}, [&](size_t offset) {
    std::memcpy(scratch + offset, piece, kFramePieceBytes);
    piece += kFramePieceBytes;
  });
  return scratch;
}

FrameId FrameStore::append(size_t bytes) {
  if (end_ % chunk_bytes_ + bytes > chunk_bytes_) end_ = round_up(end_, chunk_bytes_);
  if (end_ + bytes > allocated_end()) grow();
  end_ += bytes;
  return end_ - bytes;
}

void FrameStore::grow() { chunks_.push_back(arena_.take<uint8_t>(chunk_bytes_).data()); }

void FrameStore::release_before(FrameId id) {
  for (const KeyRun& run : key_runs_) id = std::min(id, run.key);
  const uint64_t released = (std::min(id, end_) - begin_) / chunk_bytes_;
  std::rotate(chunks_.begin(), chunks_.begin() + static_cast<ptrdiff_t>(released), chunks_.end());
  begin_ += released * chunk_bytes_;
}

bool FrameStore::holds(FrameId id) const {
  const auto fits = [&](FrameId start, size_t payload_bytes) {
    const size_t bytes = sizeof(FrameHeader) + payload_bytes;
    return start >= begin_ && start < end_ && bytes <= end_ - start &&
           start % alignof(FrameHeader) == 0 && start % chunk_bytes_ + bytes <= chunk_bytes_;
  };
  if (!fits(id, mask_bytes()) || !fits(key(id), padded_bytes_)) return false;
  if (key(id) == id) return true;
  size_t bytes = mask_bytes();
  bool inside = true;
  for_each_piece(
      {reinterpret_cast<const uint64_t*>(record(id) + sizeof(FrameHeader)), changed_.size()},
      [&](size_t offset) {
        inside = offset < padded_bytes_;
        bytes += kFramePieceBytes;
      });
  return inside && fits(id, bytes);
}

void FrameStore::persist(Archive& archive) {
  archive(begin_, end_);
  if (archive.loading()) {
    Archive::require(begin_ <= end_ && begin_ % chunk_bytes_ == 0 && end_ < (uint64_t{1} << 62) &&
                         end_ % alignof(FrameHeader) == 0 &&
                         end_ - begin_ <= archive.remaining_bytes(),
                     "frame log");
    while (end_ > allocated_end()) grow();
  }
  for (uint64_t start = begin_; start < end_; start += chunk_bytes_) {
    archive.bytes(std::as_writable_bytes(
        std::span(record(start), std::min<uint64_t>(chunk_bytes_, end_ - start))));
  }
  for (KeyRun& run : key_runs_) {
    archive(run);
    Archive::require(run.key == kNoFrame || (holds(run.key) && key(run.key) == run.key &&
                                             run.bytes <= run.frames * padded_bytes_),
                     "key frame");
  }
}

}  // namespace qrush
