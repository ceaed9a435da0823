#include "number_array.h"

#include <string_view>

#include "base/text.h"
#include "qrush/error.h"

namespace qrush {

NumberArray::NumberArray(nb::handle object, const char* name) {
  try {
    if (convert(object)) return;
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception)) throw;
  }
  const nb::str brief(nb::module_::import_("reprlib").attr("repr")(object));
  throw UsageError(formatted("expected numbers as {}, but got {}", name, brief.c_str()));
}

bool NumberArray::convert(nb::handle object) {
  if (PyLong_Check(object.ptr()) || PyFloat_Check(object.ptr())) {
    return nb::try_cast(object, scalar_);
  }
  if (view(object)) return true;
  const nb::object as_array = nb::module_::import_("numpy").attr("asarray");
  const nb::object array = as_array(object, nb::none(), "C");
  if (view(array)) return true;
  // NumPy would also make floats of text and of None, and drop an imaginary part.
  const std::string kind = nb::str(array.attr("dtype").attr("kind")).c_str();
  if (!std::string_view("biufO").contains(kind)) return false;
  if (kind == "O" && nb::bool_(array.attr("__contains__")(nb::none()))) return false;
  return view(as_array(array, "float64"));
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

size_t sequence_length(nb::handle object) {
  if (PySequence_Check(object.ptr()) == 0) return 0;
  const Py_ssize_t length = PySequence_Size(object.ptr());
  if (length >= 0) return length;
  PyErr_Clear();  // An array without axes.
  return 0;
}

nb::object item_or_none(nb::handle dict, nb::handle key) {
  PyObject* const item = PyDict_Check(dict.ptr()) ? PyDict_GetItem(dict.ptr(), key.ptr()) : nullptr;
  return item != nullptr ? nb::borrow(item) : nb::none();
}

std::string shape_text(std::span<const Py_ssize_t> shape) {
  return formatted("({}{})", join(shape, ", "), shape.size() == 1 ? "," : "");
}

}  // namespace qrush
