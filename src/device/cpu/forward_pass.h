#pragma once

#include <vector>

#include "device/cpu/engine.h"
#include "device/network.h"

namespace qrush::cpu {

class ForwardPass final : public Pass {
 public:
  ForwardPass(const Engine& engine, bool with_gradients)
      : engine_(engine), with_gradients_(with_gradients) {}

  std::span<const float> forward(Observations observations) override;

  /// The last batch's size and feature maps.
  int batch() const { return batch_; }
  LayerView layer(size_t index) const {
    const LayerLayout& layout = engine_.layout.layers[index];
    return {layout, maps_[layout.inputs.front()], maps_[layout.inputs.back()], maps_[index + 1]};
  }

  // What layers work with.

  const Kernels& kernels() const { return engine_.kernels; }
  const float* parameters() const { return engine_.parameters.data(); }
  template <class Task>
  void for_each(const LayerView& layer, int count, const Task& task) const {
    engine_.for_each(count, layer.layout.worth_sharing(batch_), task);
  }
  /// The calling thread's.
  const Scratch& scratch() const { return scratches_[engine_.pool.thread_index()]; }
  /// Fills a map of one position with the input's floats. Only during `forward`.
  void load_floats(const FeatureMap& map) const;

 private:
  void reserve(int batch);
  void load_pixels();

  const Engine& engine_;
  bool with_gradients_;
  Arena arena_;
  int capacity_ = 0;
  int batch_ = 0;
  Observations observations_;
  std::vector<FeatureMap> maps_;
  std::vector<Scratch> scratches_;
  std::span<float> outputs_;
};

}  // namespace qrush::cpu
