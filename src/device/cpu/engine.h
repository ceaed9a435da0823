#pragma once

#include <span>

#include "base/flush_denormals.h"
#include "base/thread_pool.h"
#include "device/cpu/kernels.h"

namespace qrush::cpu {

/// What a network and all of its passes share.
struct Engine {
  Engine(const Architecture& architecture, ThreadPool& thread_pool);

  /// ThreadPool::for_each, in the floating-point mode of the kernels.
  template <class Task>
  void for_each(int count, bool worth_sharing, const Task& task) const {
    pool.for_each(count, worth_sharing, [&](int i) {
      const FlushDenormals flush;
      task(i);
    });
  }

  /// Moves a dense layer's units in `packed`, which is laid out like the parameters: place i gets
  /// the unit from place `sources[i]`.
  void move_units(size_t layer, std::span<const int> sources, std::span<float> packed) const;

  /// Moves them in the parameters themselves, which leaves the network's function as it was.
  void reorder(size_t layer, std::span<const int> sources);

  /// Reorders until the units lie as in `other`.
  void match_order(const Engine& other);

  NetworkLayout layout;
  const Kernels& kernels;
  ThreadPool& pool;
  Arena arena;
  std::span<float> parameters;

 private:
  std::span<float> spare_floats_;
  std::span<int> spare_places_;
  std::span<int> spare_sources_;
};

}  // namespace qrush::cpu
