#include "io/tensorboard.h"

#include <array>
#include <bit>
#include <chrono>
#include <cstring>
#include <optional>

#include "base/protobuf.h"

namespace qrush {
namespace {

// Field numbers of TensorFlow's Event, Summary and Summary.Value messages.
enum EventField { kEventWallTime = 1, kEventStep = 2, kEventFileVersion = 3, kEventSummary = 5 };
enum SummaryField { kSummaryValue = 1 };
enum ValueField { kValueTag = 1, kValueSimple = 2 };

double unix_seconds() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

uint32_t crc32c(std::string_view data) {
  static constexpr auto kRemainders = [] {
    constexpr uint32_t kPolynomial = 0x82F63B78;
    std::array<uint32_t, 256> remainders{};
    for (uint32_t byte = 0; byte < remainders.size(); ++byte) {
      uint32_t& rest = remainders[byte] = byte;
      for (int bit = 0; bit < 8; ++bit) rest = (rest >> 1) ^ ((rest & 1) * kPolynomial);
    }
    return remainders;
  }();
  uint32_t crc = ~0U;
  for (const char byte : data) crc = (crc >> 8) ^ kRemainders[static_cast<uint8_t>(crc ^ byte)];
  return ~crc;
}

std::string with_masked_crc(std::string_view data) {
  const uint32_t masked = std::rotr(crc32c(data), 15) + 0xA282EAD8;
  return std::string(data).append(reinterpret_cast<const char*>(&masked), sizeof masked);
}

/// `size` bytes, if their checksum follows them.
std::optional<std::string> read_checked(File& file, size_t size) {
  std::string bytes(size + sizeof(uint32_t), 0);
  if (file.read(std::as_writable_bytes(std::span(bytes))) != bytes.size()) return std::nullopt;
  std::string data = bytes.substr(0, size);
  return with_masked_crc(data) == bytes ? std::optional(std::move(data)) : std::nullopt;
}

std::optional<std::string> read_event(File& file) {
  constexpr uint64_t kMaxEventBytes = 1 << 20;
  uint64_t length = 0;
  const std::optional<std::string> head = read_checked(file, sizeof length);
  if (head) std::memcpy(&length, head->data(), sizeof length);
  return head && length <= kMaxEventBytes ? read_checked(file, length) : std::nullopt;
}

}  // namespace

EventWriter::EventWriter(const FilePath& path) : file_(path, File::Mode::kAppend) {
  if (file_.size_bytes() == 0) write_event(protobuf::bytes(kEventFileVersion, "brain.Event:2"));
}

void EventWriter::add(int64_t step, std::initializer_list<Scalar> scalars) {
  std::string summary;
  for (const auto& [tag, value] : scalars) {
    summary +=
        protobuf::bytes(kSummaryValue, protobuf::bytes(kValueTag, tag) +
                                           protobuf::real(kValueSimple, static_cast<float>(value)));
  }
  write_event(protobuf::integer(kEventStep, step) + protobuf::bytes(kEventSummary, summary));
}

void EventWriter::write_event(const std::string& fields) {
  const std::string event = protobuf::real(kEventWallTime, unix_seconds()) + fields;
  const uint64_t length = event.size();
  file_.write(with_masked_crc({reinterpret_cast<const char*>(&length), sizeof length}) +
              with_masked_crc(event));
}

std::vector<LoggedScalar> read_scalars(const FilePath& path, std::string_view tag) {
  File file(path, File::Mode::kRead);
  std::vector<LoggedScalar> scalars;
  while (const std::optional<std::string> event = read_event(file)) {
    const auto first = protobuf::find(protobuf::find(*event, kEventSummary), kSummaryValue);
    const std::string_view number = protobuf::find(first, kValueSimple);
    float value = 0;
    if (protobuf::find(first, kValueTag) != tag || number.size() != sizeof value) continue;
    std::memcpy(&value, number.data(), sizeof value);
    std::string_view step = protobuf::find(*event, kEventStep);
    scalars.push_back({static_cast<int64_t>(protobuf::take_varint(step)), value});
  }
  return scalars;
}

}  // namespace qrush
