#pragma once

#include <span>
#include <vector>

#include "base/random.h"
#include "device/cpu/kernels.h"

namespace qrush::cpu {

/// Factorised Gaussian noise (Fortunato et al. 2018). The noise of a dense layer's weight is the
/// product of a factor for its input and one for its output; a bias has just the second.
class Noise {
 public:
  explicit Noise(const NetworkLayout& layout);

  void draw(Random& random);

  /// The factors from `row` of an output block's matrix on.
  NoiseFactors factors(size_t layer, int output_block, int row) const {
    return {&layers_[layer].inputs[row], &layers_[layer].outputs[output_block * kBlock]};
  }

 private:
  /// Empty for a convolution.
  struct LayerFactors {
    std::vector<float> inputs;
    std::vector<float> outputs;
    int units = 0;
  };

  std::vector<LayerFactors> layers_;
};

}  // namespace qrush::cpu
