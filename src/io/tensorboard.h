#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "io/file.h"

namespace qrush {

inline constexpr std::string_view kEvaluationTag = "eval/mean_score";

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

struct LoggedScalar {
  int64_t step;
  double value;
};

/// The events that an EventWriter began with `tag`, up to the first that is torn or damaged.
std::vector<LoggedScalar> read_scalars(const FilePath& path, std::string_view tag);

}  // namespace qrush
