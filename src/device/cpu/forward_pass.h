#pragma once

#include <vector>

#include "base/flush_denormals.h"
#include "device/cpu/kernels.h"
#include "device/network.h"

namespace qrush::cpu {

/// What a network and all of its passes share.
struct Engine {
  /// ThreadPool::for_each, in the floating-point mode of the kernels.
  template <class Task>
  void for_each(int count, bool worth_sharing, const Task& task) const {
    pool.for_each(count, worth_sharing, [&](int i) {
      const FlushDenormals flush;
      task(i);
    });
  }

  NetworkLayout layout;
  const Kernels& kernels;
  ThreadPool& pool;
  std::span<float> parameters;
};

class ForwardPass final : public Pass {
 public:
  ForwardPass(const Engine& engine, bool with_gradients)
      : engine_(engine), with_gradients_(with_gradients) {}

  std::span<const float> forward(Observations observations) override;

  /// The last batch's size and feature maps.
  int batch() const { return batch_; }
  LayerView layer(size_t index) const {
    return {engine_.layout.layers[index], maps_[index], maps_[index + 1]};
  }

 private:
  void load_pixels(Observations observations);
  void load_floats(Observations observations);
  void run_layer(const LayerView& layer);

  const Engine& engine_;
  bool with_gradients_;
  Arena arena_;
  int capacity_ = 0;
  int batch_ = 0;
  std::vector<FeatureMap> maps_;
  std::span<float> outputs_;
};

}  // namespace qrush::cpu
