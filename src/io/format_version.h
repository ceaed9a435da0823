#pragma once

#include <bit>
#include <cstdint>
#include <string>

#include "qrush/error.h"

namespace qrush {

static_assert(std::endian::native == std::endian::little, "files hold numbers as memory does");

/// Throws Error unless a build that writes version `newest` of a format can read version `found`.
inline void require_known_version(int64_t found, int64_t newest) {
  if (found < 1) throw Error("it is damaged: it has no format version");
  if (found > newest) {
    throw Error("it has format version " + std::to_string(found) + ", newer than version " +
                std::to_string(newest) + " that this qrush reads; upgrade qrush");
  }
}

}  // namespace qrush
