#pragma once

#include <cstddef>
#include <span>

#include "base/host_device.h"

namespace qrush {

/// Rows of `size` elements that begin `stride` apart, in the host's memory or a device's.
template <class T>
struct Rows {
  QRUSH_HOST_DEVICE std::span<T> operator[](size_t row) const {
    return {first + row * stride, size};
  }

  T* first = nullptr;
  size_t size = 0;
  size_t stride = size;
};

}  // namespace qrush
