#include "io/tensorboard.h"

#include <isa-l/crc.h>

#include <bit>
#include <chrono>
#include <protozero/pbf_writer.hpp>

namespace qrush {
namespace {

// Field numbers of TensorFlow's Event, Summary and Summary.Value messages.
enum EventField { kEventWallTime = 1, kEventStep = 2, kEventFileVersion = 3, kEventSummary = 5 };
enum SummaryField { kSummaryValue = 1 };
enum ValueField { kValueTag = 1, kValueSimple = 2 };

double unix_seconds() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

void append_with_masked_crc(std::string& record, void* data, size_t size) {
  const uint32_t crc = ~crc32_iscsi(static_cast<unsigned char*>(data), static_cast<int>(size), ~0U);
  const uint32_t masked = std::rotr(crc, 15) + 0xA282EAD8;
  record.append(static_cast<const char*>(data), size);
  record.append(reinterpret_cast<const char*>(&masked), sizeof(masked));
}

}  // namespace

EventWriter::EventWriter(const FilePath& path) : file_(path, File::Mode::kAppend) {
  if (file_.size_bytes() > 0) return;
  protozero::pbf_writer event(event_);
  event.add_double(kEventWallTime, unix_seconds());
  event.add_string(kEventFileVersion, "brain.Event:2");
  write_event();
}

void EventWriter::add(int64_t step, std::initializer_list<Scalar> scalars) {
  event_.clear();
  protozero::pbf_writer event(event_);
  event.add_double(kEventWallTime, unix_seconds());
  event.add_int64(kEventStep, step);
  {  // A nested message is complete when its writer ends.
    protozero::pbf_writer summary(event, kEventSummary);
    for (const Scalar& scalar : scalars) {
      protozero::pbf_writer value(summary, kSummaryValue);
      value.add_string(kValueTag, scalar.tag.data(), scalar.tag.size());
      value.add_float(kValueSimple, static_cast<float>(scalar.value));
    }
  }
  write_event();
}

void EventWriter::write_event() {
  uint64_t length = event_.size();
  record_.clear();
  append_with_masked_crc(record_, &length, sizeof(length));
  append_with_masked_crc(record_, event_.data(), event_.size());
  file_.write(record_);
}

}  // namespace qrush
