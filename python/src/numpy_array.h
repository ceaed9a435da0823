#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <memory>
#include <optional>
#include <vector>

namespace qrush {

namespace nb = nanobind;

/// An array that owns `values`, with a first axis if there is a `batch`. They are a std::vector, or
/// a std::unique_ptr to an array.
template <class Values>
nb::object to_numpy(Values values, std::optional<size_t> batch, std::vector<size_t> shape = {}) {
  if (batch) shape.insert(shape.begin(), *batch);
  auto* const held = new Values(std::move(values));
  const nb::capsule owner(held, [](void* data) noexcept { delete static_cast<Values*>(data); });
  using Array = nb::ndarray<nb::numpy, std::remove_reference_t<decltype(values[0])>>;
  if constexpr (requires { held->data(); }) {
    return nb::cast(Array(held->data(), shape.size(), shape.data(), owner));
  } else {
    return nb::cast(Array(held->get(), shape.size(), shape.data(), owner));
  }
}

}  // namespace qrush
