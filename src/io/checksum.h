#pragma once

#include <cstdint>
#include <memory>
#include <span>

struct XXH3_state_s;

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
  std::shared_ptr<XXH3_state_s> state_;
};

}  // namespace qrush
