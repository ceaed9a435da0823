#pragma once

#include <vector>

#include "device/cuda/gpu.h"
#include "device/cuda/layout.h"

namespace qrush::cuda {

/// The memory for a batch's way through a network and back. Its methods only queue work, so they
/// can be recorded.
class Sweep {
 public:
  Sweep(Gpu& gpu, const Layout& layout, int max_batch, bool with_gradients);

  void forward(Lane lane, const float* parameters, const uint8_t* frames, size_t frame_stride_bytes,
               int batch) const;

  /// From `output_gradients` to `gradients`, which are laid out like `parameters`. Takes the main
  /// and the side lane.
  void backward(const float* parameters, int batch, float* gradients) const;

  /// Both as [observation][output].
  const float* outputs() const { return values_.back().values.data(); }
  float* output_gradients() const { return values_.back().gradients.data(); }

 private:
  struct Value {
    Array<float> values{};
    Array<float> gradients{};
    Array<float> saved{};
    int saved_columns = 0;
  };

  LayerView view(int index, const float* parameters, int batch, float* gradients) const;

  Gpu& gpu_;
  const Layout& layout_;
  /// By ValueId.
  std::vector<Value> values_;
  Array<float> spare_;
};

}  // namespace qrush::cuda
