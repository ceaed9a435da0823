#include "base/memory_archive.h"

#include <algorithm>

namespace qrush {

void MemoryWriter::bytes(std::span<std::byte> data) {
  buffer_.insert(buffer_.end(), data.begin(), data.end());
}

void MemoryReader::bytes(std::span<std::byte> data) {
  require(data.size() <= unread_.size(), "length");
  std::copy_n(unread_.begin(), data.size(), data.begin());
  unread_ = unread_.subspan(data.size());
}

}  // namespace qrush
