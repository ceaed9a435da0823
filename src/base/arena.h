#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <type_traits>
#include <vector>

namespace qrush {

/// Zeroed arrays that start on cache lines and are freed together. They lie on huge pages where
/// the system has them, as sparse kernels and replay sampling otherwise wait on address
/// translation.
class Arena {
 public:
  static constexpr size_t kHugePageBytes = size_t{2} << 20;

  template <class T>
  std::span<T> take(size_t count) {
    static_assert(std::is_trivially_copyable_v<T>);
    return {static_cast<T*>(take_bytes(count * sizeof(T))), count};
  }

 private:
  struct Unmap {
    size_t bytes;
    void operator()(void* region) const;
  };

  void* take_bytes(size_t bytes);

  std::vector<std::unique_ptr<void, Unmap>> regions_;
  void* free_ = nullptr;
  size_t free_bytes_ = 0;
};

}  // namespace qrush
