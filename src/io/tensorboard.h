#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

#include "io/file.h"

namespace qrush {

/// Appends scalars to a TensorBoard event file.
class EventWriter {
 public:
  struct Scalar {
    std::string_view tag;
    double value;
  };

  explicit EventWriter(const FilePath& path);

  void add(int64_t step, std::initializer_list<Scalar> scalars);

  File& file() { return file_; }

 private:
  /// `fields` are those after the time.
  void write_event(const std::string& fields);

  File file_;
};

}  // namespace qrush
