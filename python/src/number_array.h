#pragma once

#include <nanobind/nanobind.h>

#include <cstdint>
#include <span>
#include <string>

namespace qrush {

namespace nb = nanobind;

/// Reads any number or array of numbers, in place if it has one of the usual types. The GIL is held
/// while it lives.
class NumberArray {
 public:
  /// Throws UsageError for anything else, which it calls `name`.
  NumberArray(nb::handle object, const char* name);
  ~NumberArray() { PyBuffer_Release(&view_); }
  NumberArray(const NumberArray&) = delete;
  NumberArray& operator=(const NumberArray&) = delete;

  std::span<const Py_ssize_t> shape() const { return {view_.shape, size_t(view_.ndim)}; }
  size_t size() const { return size_; }

  /// Calls `read` with a pointer to the elements in row-major order, whatever their type.
  template <class Read>
  void visit(const Read& read) const {
    switch (format_) {
      case 'f':
        return read(static_cast<const float*>(data_));
      case 'd':
        return read(static_cast<const double*>(data_));
      case 'l':
        return read(static_cast<const long*>(data_));
      case 'b':
        return read(static_cast<const int8_t*>(data_));
      default:
        return read(static_cast<const uint8_t*>(data_));
    }
  }

  double operator[](size_t index) const {
    double value = 0;
    visit([&](const auto* data) { value = static_cast<double>(data[index]); });
    return value;
  }

 private:
  bool convert(nb::handle object);
  bool view(nb::handle object);

  Py_buffer view_{};
  double scalar_ = 0;
  const void* data_ = &scalar_;
  size_t size_ = 1;
  char format_ = 'd';
};

/// Zero for anything that is not a sequence.
size_t sequence_length(nb::handle object);

/// `dict[key]`, or None if there is no such key or no dict.
nb::object item_or_none(nb::handle dict, nb::handle key);

/// As Python prints a shape.
std::string shape_text(std::span<const Py_ssize_t> shape);

}  // namespace qrush
