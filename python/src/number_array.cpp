#include "number_array.h"

#include <string_view>

#include "base/text.h"
#include "qrush/error.h"

namespace qrush {

NumberArray::NumberArray(nb::handle object) {
  if (PyLong_Check(object.ptr()) || PyFloat_Check(object.ptr())) {
    scalar_ = nb::cast<double>(object);
    return;
  }
  if (view(object)) return;
  if (object.is_none()) throw UsageError("expected numbers, but got None");
  const nb::object as_array = nb::module_::import_("numpy").attr("asarray");
  const nb::object array = as_array(object, nb::none(), "C");
  if (!view(array) && !view(as_array(array, "float64"))) {
    throw UsageError(formatted("expected numbers, but got {}", nb::repr(object).c_str()));
  }
}

bool NumberArray::view(nb::handle object) {
  if (PyObject_GetBuffer(object.ptr(), &view_, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT) != 0) {
    PyErr_Clear();
    return false;
  }
  const std::string_view format = view_.format;
  if (format.size() != 1 || std::string_view("fdlbB?").find(format[0]) == std::string_view::npos) {
    PyBuffer_Release(&view_);
    return false;
  }
  format_ = format[0];
  data_ = view_.buf;
  size_ = view_.len / view_.itemsize;
  return true;
}

std::string shape_text(std::span<const Py_ssize_t> shape) {
  return formatted("({}{})", join(shape, ", "), shape.size() == 1 ? "," : "");
}

}  // namespace qrush
