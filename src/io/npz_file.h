#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "io/file.h"

namespace qrush {

/// An array of numbers that is read once, in row-major order, and so need never be in memory.
struct ArrayStream {
  std::vector<int64_t> shape;
  /// Fills its argument with the next elements.
  std::function<void(std::span<double>)> read;
  /// As NumPy spells it, without the byte order: "f4", "u1".
  std::string type = "f8";
};

/// By name, what opens each array.
using Arrays = std::map<std::string, std::function<ArrayStream()>>;

/// As Python prints it.
std::string shape_as_tuple(std::span<const int64_t> shape);

/// Reads what numpy.savez and savez_compressed write. Whatever is not plain numbers, such as
/// pickled objects, is refused as it is opened. Throws Error.
Arrays open_npz(const std::filesystem::path& path);

void write_npz(const Arrays& arrays, File& file);

}  // namespace qrush
