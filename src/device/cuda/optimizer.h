#pragma once

#include "device/cuda/network.h"

namespace qrush::cuda {

/// Clips a network's gradients and steps its weights.
class GpuOptimizer {
 public:
  GpuOptimizer(GpuNetwork& network, const OptimizerSettings& settings);

  /// Laid out like the network's `learned`. A backward pass fills the first plane.
  float* gradients() const { return gradients_.data(); }

  /// Counts a step and sends its size ahead.
  void prepare_step(double learning_rate);

  /// Only queues work, so it can be recorded.
  void step() const;

  void persist(Sections& sections);

 private:
  template <class Step>
  void optimize() const;

  GpuNetwork& network_;
  OptimizerSettings settings_;
  int64_t step_ = 0;
  Array<float> gradients_;
  Array<float> means_;
  Array<float> squares_;
  Array<std::byte> steps_;

  /// Each parameter's tensor, and for each tensor whether it takes `input_gain`.
  Array<uint16_t> tensors_;
  Array<uint8_t> meets_input_;
  Array<Segment> segments_;
  Array<float> segment_squares_;
  Array<float> clip_factors_;
};

}  // namespace qrush::cuda
