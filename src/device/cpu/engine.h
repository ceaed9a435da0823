#pragma once

#include <optional>
#include <span>

#include "base/flush_denormals.h"
#include "base/thread_pool.h"
#include "device/cpu/layer.h"
#include "device/noise.h"
#include "nn/input_scaling.h"

namespace qrush::cpu {

/// What a network and all of its passes share.
struct Engine {
  Engine(const Architecture& architecture, ThreadPool& thread_pool, bool noisy);

  /// ThreadPool::for_each, in the floating-point mode of the kernels.
  template <class Task>
  void for_each(int count, bool worth_sharing, const Task& task) const {
    pool.for_each(count, worth_sharing, [&](int i) {
      const FlushDenormals flush;
      task(i);
    });
  }

  /// Moves a dense layer's units in `packed`, which is laid out like `learned`: place i gets
  /// the unit from place `sources[i]`.
  void move_units(size_t layer, std::span<const int> sources, std::span<float> packed) const;

  /// Moves them in `learned` itself, which leaves the network's function as it was.
  void reorder(size_t layer, std::span<const int> sources);

  /// Reorders until the units lie as in `other`.
  void match_order(const Engine& other);

  /// Saves or restores an array like `learned`, in PyTorch's layout.
  void persist_planes(Archive& archive, std::span<float> packed) const;

  /// The noise from `row` of an output block's matrix on.
  NoiseFactors noise_factors(const LayerLayout& layer, int output_block, int row) const {
    const float* factors = noise->factors().data();
    return {factors + noise->first_input(layer.operation) + row,
            factors + noise->first_output(layer.operation) + output_block * kBlock};
  }

  /// `learned`, and every array like it, has this many planes, each in the layout's order.
  size_t planes() const { return noise ? 2 : 1; }
  std::span<float> plane(std::span<float> packed, size_t index) const {
    return packed.subspan(index * layout.float_count, layout.float_count);
  }

  NetworkLayout layout;
  InputScaling input_scaling{layout.architecture.input};
  const Kernels& kernels;
  /// One for each of the layout's.
  std::vector<std::unique_ptr<Layer>> layers;
  ThreadPool& pool;
  std::optional<Noise> noise;
  Arena arena;
  /// The weights and then, for a noisy network, the scales of their noise.
  std::span<float> learned;
  /// What passes compute with: `learned` itself, or the weights with their noise.
  std::span<float> parameters;

 private:
  void move_plane_units(size_t layer, std::span<const int> sources, std::span<float> packed) const;

  std::span<float> spare_floats_;
  std::span<int> spare_places_;
  std::span<int> spare_sources_;
};

}  // namespace qrush::cpu
