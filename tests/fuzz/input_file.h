#pragma once

#include <sys/mman.h>

#include <string>

#include "io/file.h"

namespace qrush::testing {

/// The path of a file in memory that now holds `data`.
inline std::filesystem::path input_file(const uint8_t* data, size_t size) {
  static const std::string path = "/proc/self/fd/" + std::to_string(memfd_create("input", 0));
  File(path, File::Mode::kCreate).write(std::as_bytes(std::span(data, size)));
  return path;
}

}  // namespace qrush::testing
