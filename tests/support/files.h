#pragma once

#include <gmock/gmock.h>

#include <string>

#include "io/file.h"
#include "qrush/error.h"

namespace qrush::testing {

inline std::string contents(const std::filesystem::path& file) { return read_file(file, 1 << 30); }

/// The message of the exception of type Thrown that `action` must throw.
template <class Thrown = Error>
std::string failure_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Thrown& error) {
    return error.what();
  }
  ADD_FAILURE() << "nothing was thrown";
  return "";
}

}  // namespace qrush::testing
