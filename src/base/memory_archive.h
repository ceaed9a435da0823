#pragma once

#include <vector>

#include "qrush/archive.h"

namespace qrush {

/// Saves into a growing buffer.
class MemoryWriter final : public Archive {
 public:
  bool loading() const override { return false; }
  void bytes(std::span<std::byte> data) override;
  uint64_t remaining_bytes() const override { return 0; }

  const std::vector<std::byte>& buffer() const { return buffer_; }

 private:
  std::vector<std::byte> buffer_;
};

/// Restores from a buffer that outlives it.
class MemoryReader final : public Archive {
 public:
  explicit MemoryReader(std::span<const std::byte> buffer) : unread_(buffer) {}

  bool loading() const override { return true; }
  void bytes(std::span<std::byte> data) override;
  uint64_t remaining_bytes() const override { return unread_.size(); }

 private:
  std::span<const std::byte> unread_;
};

}  // namespace qrush
