#pragma once

#include <bit>
#include <cstdint>
#include <string>
#include <string_view>

/// The fields of Protocol Buffers, as bytes. A message is its fields, one after another.
namespace qrush::protobuf {

enum WireType { kVarint = 0, kEightBytes = 1, kCounted = 2, kFourBytes = 5 };

inline std::string varint(uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  return bytes + static_cast<char>(value);
}

inline std::string key(int field, WireType type) { return varint(field << 3 | type); }

inline std::string integer(int field, int64_t value) { return key(field, kVarint) + varint(value); }

/// A string, or a message within a message.
inline std::string bytes(int field, std::string_view value) {
  return (key(field, kCounted) + varint(value.size())).append(value);
}

template <std::floating_point Real>
std::string real(int field, Real value) {
  static_assert(std::endian::native == std::endian::little);
  return key(field, sizeof value == 4 ? kFourBytes : kEightBytes)
      .append(reinterpret_cast<const char*>(&value), sizeof value);
}

}  // namespace qrush::protobuf
