#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "io/file.h"

// As much of the ZIP format as NumPy uses: stored and deflated members, of any size.

namespace qrush {

struct ZipMember {
  std::string name;
  uint16_t method = 0;
  uint32_t crc = 0;
  uint64_t stored_bytes = 0;
  uint64_t size_bytes = 0;
  uint64_t header_offset = 0;
};

/// Throws Error if `path` is not a whole ZIP file.
std::vector<ZipMember> list_zip(const std::filesystem::path& path);

/// Fills its argument with the next bytes.
using ByteSource = std::function<void(std::span<std::byte>)>;

/// The source throws Error past the member's end, and at the latest with its last byte if it is
/// damaged.
ByteSource open_zip_member(const std::filesystem::path& path, const ZipMember& member);

/// Writes a ZIP file from start to end, deflating each member.
class ZipWriter {
 public:
  explicit ZipWriter(File& file) : file_(file) {}

  /// `next_piece` gives the member's bytes, and then an empty span.
  void add(const std::string& name, const std::function<std::span<const std::byte>()>& next_piece);
  void finish();

 private:
  void write(std::string_view bytes);

  File& file_;
  uint64_t written_bytes_ = 0;
  std::vector<ZipMember> members_;
};

}  // namespace qrush
