#pragma once

#include <filesystem>
#include <functional>

#include "io/file.h"
#include "qrush/archive.h"

namespace qrush {

/// Rises whenever any `persist` changes its layout.
inline constexpr uint64_t kCheckpointVersion = 1;

/// Replaces `path` with a header and all that `save` gives the archive.
void write_checkpoint(const FilePath& path, const std::function<void(Archive&)>& save);

/// Restores from a file that write_checkpoint made, without holding it in memory.
class CheckpointReader final : public Archive {
 public:
  /// Reads the file through once, and throws Error unless its version, length and checksum hold.
  explicit CheckpointReader(const std::filesystem::path& path);

  bool loading() const override { return true; }
  void bytes(std::span<std::byte> data) override;
  uint64_t remaining_bytes() const override { return remaining_bytes_; }

 private:
  File file_;
  uint64_t remaining_bytes_ = 0;
};

}  // namespace qrush
