#pragma once

#include <cstdint>
#include <memory>
#include <span>

namespace qrush {

/// XXH3, 64 bits. It detects damage, not forgery, so readers still check what they read.
class Checksum {
 public:
  Checksum();

  void add(std::span<const std::byte> data);
  uint64_t value() const;

  /// Throws Error unless the bytes added so far have the checksum `expected`.
  void verify(uint64_t expected) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace qrush
