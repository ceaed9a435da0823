#pragma once

#include <span>
#include <vector>

#include "device/cuda/frame_kernels.h"
#include "device/cuda/layer.h"
#include "nn/architecture.h"

namespace qrush::cuda {

/// Where every parameter of a network lies in one array of floats. `layers` has an entry for each
/// operation.
struct Layout {
  explicit Layout(const Architecture& source);

  std::vector<float> pack(const Weights& weights) const;
  Weights unpack(std::span<const float> packed) const;

  Architecture architecture;
  std::vector<Geometry> layers;
  std::vector<size_t> first_floats;
  size_t float_count = 0;
  /// Where the network keeps it.
  ScalingArrays scaling;
};

}  // namespace qrush::cuda
