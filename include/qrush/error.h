#pragma once

#include <stdexcept>

namespace qrush {

/// Something failed while working: a damaged file, a full disk, a diverged network.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The request itself is wrong: an unknown name, a setting out of range, a run that exists.
class UsageError : public Error {
 public:
  using Error::Error;
};

}  // namespace qrush
