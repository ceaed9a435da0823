#pragma once

#include <map>
#include <optional>

#include "device/cuda/network.h"
#include "device/cuda/sweep.h"

namespace qrush::cuda {

/// Takes observations from the host and waits for their outputs. Both copies and every layer are
/// one graph for each size of batch.
class GpuPass final : public Pass {
 public:
  GpuPass(const GpuNetwork& network, bool with_gradients);

  std::span<const float> forward(Observations observations) override;

  /// Of the last batch.
  int batch() const { return batch_; }
  const Sweep& sweep() const { return *sweep_; }

 private:
  void reserve(int batch);

  const GpuNetwork& network_;
  bool with_gradients_;
  size_t frame_bytes_;
  int capacity_ = 0;
  int batch_ = 0;
  Array<uint8_t, Memory::kPinned> host_frames_;
  Array<uint8_t> frames_;
  std::optional<Sweep> sweep_;
  Array<float, Memory::kPinned> host_outputs_;
  std::map<std::pair<Lane, int>, Gpu::Graph> graphs_;
};

}  // namespace qrush::cuda
