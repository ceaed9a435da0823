#pragma once

#include <functional>
#include <memory>
#include <span>

#include "device/cuda/kernels.h"

// All that the back end asks of CUDA. Everything above this is plain C++, so the tests run the very
// same code on a simulated GPU.

namespace qrush::cuda {

/// Work in one lane runs in order. Lanes run beside each other and beside the host.
enum class Lane { kMain, kSide, kActing };
constexpr size_t kLanes = 3;

/// Pinned memory is the host's, in a form that the GPU copies to and from without the host's help.
enum class Memory { kDevice, kPinned };

class Gpu {
 public:
  /// Queues the recorded work again, in the lane that it was recorded in.
  using Graph = std::function<void()>;

  virtual ~Gpu() = default;

  /// Zeroed. Throws Error if there is no room.
  virtual void* allocate(Memory kind, size_t bytes) = 0;
  /// Waits for all lanes first.
  virtual void release(Memory kind, void* memory) noexcept = 0;

  /// In any direction. The host leaves its side alone until it has waited for the lane.
  virtual void copy(Lane lane, const void* from, size_t bytes, void* to) = 0;
  virtual void launch(Lane lane, const Kernel& kernel, int rows, int columns) = 0;
  virtual void reduce(Lane lane, const Reduction& reduction, int groups) = 0;
  virtual void multiply(Lane lane, const Product& product) = 0;

  /// Later work in `lane` comes after all that `leader` holds now.
  virtual void follow(Lane lane, Lane leader) = 0;
  virtual void wait(Lane lane) = 0;

  /// Keeps what `work` queues instead of running it. `work` neither allocates nor waits. Another
  /// lane that it uses first follows `lane`, which follows that lane at the end.
  virtual Graph record(Lane lane, const std::function<void()>& work) = 0;
};

/// The first visible NVIDIA GPU. Throws UsageError, with the reason, if it cannot be used.
std::shared_ptr<Gpu> open_gpu();

/// Memory that a Gpu gave out.
template <class T, Memory kKind = Memory::kDevice>
class Array {
 public:
  Array() = default;
  Array(Gpu& gpu, size_t size)
      : values_(size == 0 ? nullptr : static_cast<T*>(gpu.allocate(kKind, size * sizeof(T))),
                {&gpu}),
        size_(size) {}

  T* data() const { return values_.get(); }
  size_t size() const { return size_; }
  size_t size_bytes() const { return size_ * sizeof(T); }

 private:
  struct Release {
    void operator()(T* values) const { gpu->release(kKind, values); }
    Gpu* gpu;
  };

  std::unique_ptr<T, Release> values_{nullptr, {nullptr}};
  size_t size_ = 0;
};

}  // namespace qrush::cuda
