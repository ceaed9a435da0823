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

/// Takes one off the front of `bytes`.
inline uint64_t take_varint(std::string_view& bytes) {
  uint64_t value = 0;
  for (int shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    const auto byte = static_cast<uint8_t>(bytes.front());
    bytes.remove_prefix(1);
    value |= uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) break;
  }
  return value;
}

/// The bytes of the first such field's value; none if `message` lacks it.
inline std::string_view find(std::string_view message, int field) {
  while (!message.empty()) {
    const uint64_t head = take_varint(message);
    const uint64_t type = head & 7;
    uint64_t size = type == kEightBytes ? 8 : 4;
    if (type == kCounted) size = take_varint(message);
    if (std::string_view rest = message; type == kVarint) {
      take_varint(rest);
      size = message.size() - rest.size();
    }
    const std::string_view value = message.substr(0, size);
    if (head >> 3 == static_cast<uint64_t>(field)) return value;
    message.remove_prefix(value.size());
  }
  return {};
}

}  // namespace qrush::protobuf
