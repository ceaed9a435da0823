#pragma once

#include <type_traits>

namespace qrush {

template <class T>
constexpr T divide_up(T value, std::type_identity_t<T> divisor) {
  return (value + divisor - 1) / divisor;
}

template <class T>
constexpr T round_up(T value, std::type_identity_t<T> multiple) {
  return divide_up(value, multiple) * multiple;
}

/// Calls `body(size)`, with `size` as a compile-time constant if it is one of those listed, so
/// that loops written once unroll for the common sizes and still serve all others.
template <int kFirst, int... kRest, class Body>
void with_common_size(int size, const Body& body) {
  if (size == kFirst) {
    body(std::integral_constant<int, kFirst>());
  } else if constexpr (sizeof...(kRest) > 0) {
    with_common_size<kRest...>(size, body);
  } else {
    body(size);
  }
}

}  // namespace qrush
