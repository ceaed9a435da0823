#include "io/checksum.h"

#include <xxhash.h>

#include "qrush/error.h"

namespace qrush {

struct Checksum::State {
  XXH3_state_t xxh3;
};

Checksum::Checksum() : state_(std::make_shared<State>()) { XXH3_64bits_reset(&state_->xxh3); }

void Checksum::add(std::span<const std::byte> data) {
  XXH3_64bits_update(&state_->xxh3, data.data(), data.size());
}

uint64_t Checksum::value() const { return XXH3_64bits_digest(&state_->xxh3); }

void Checksum::verify([[maybe_unused]] uint64_t expected) const {
  // A fuzzer could never get past the checksum to the code behind it.
#ifndef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
  if (value() != expected) throw Error("it is damaged: its checksum does not match");
#endif
}

}  // namespace qrush
