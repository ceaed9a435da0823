#pragma once

#include <filesystem>
#include <functional>

#include "base/sections.h"
#include "io/file.h"

namespace qrush {

/// Of the file's frame. What a section holds has that section's version.
inline constexpr uint64_t kCheckpointVersion = 2;

/// Replaces `path` with all the sections that `save` gives.
void write_checkpoint(const FilePath& path, const std::function<void(Sections&)>& save);

/// A checkpoint's bytes after its header, read without holding them in memory.
class CheckpointStream final : public Archive {
 public:
  /// Reads the file through once, and throws Error unless its version, length and checksum hold.
  explicit CheckpointStream(const std::filesystem::path& path);

  uint64_t version() const { return version_; }
  uint64_t size_bytes() const { return size_bytes_; }

  /// Reading goes on at `offset`, and ends after `count` bytes. At first it covers them all.
  void select(uint64_t offset, uint64_t count);

  bool loading() const override { return true; }
  void bytes(std::span<std::byte> data) override;
  uint64_t remaining_bytes() const override { return remaining_bytes_; }

 private:
  File file_;
  uint64_t version_ = 0;
  uint64_t size_bytes_ = 0;
  uint64_t remaining_bytes_ = 0;
};

/// The sections of a stream that write_checkpoint made, in any order. `stream` outlives them.
std::unique_ptr<Sections> read_sections(CheckpointStream& stream);

}  // namespace qrush
