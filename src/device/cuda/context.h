#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "device/cuda/gpu.h"

namespace qrush::cuda {

/// A Gpu and the ways to its memory, which all of its networks share.
class Context {
 public:
  explicit Context(std::shared_ptr<Gpu> gpu);

  Gpu& gpu() const { return *gpu_; }

  /// Queues a copy in the main lane. `from` is free at once, and the host waits only when a few
  /// megabytes have gone by.
  template <class T, size_t kExtent>
  void upload(std::span<T, kExtent> from, void* to) {
    upload_bytes(std::as_bytes(from), static_cast<std::byte*>(to));
  }

  template <class T>
  Array<T> uploaded(const std::vector<T>& values) {
    Array<T> array(*gpu_, values.size());
    upload(std::span(values), array.data());
    return array;
  }

  /// Waits for the main lane.
  std::vector<float> download(const float* from, size_t count) const;

 private:
  void upload_bytes(std::span<const std::byte> from, std::byte* to);

  std::shared_ptr<Gpu> gpu_;
  Array<std::byte, Memory::kPinned> staging_;
  size_t staged_bytes_ = 0;
};

}  // namespace qrush::cuda
