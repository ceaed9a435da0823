#pragma once

#include <span>
#include <vector>

#include "base/random.h"
#include "nn/architecture.h"

namespace qrush {

/// Factorised Gaussian noise (Fortunato et al. 2018). The noise of a dense layer's weight is the
/// product of a factor for its input and one for its output; a bias has just the second.
class Noise {
 public:
  explicit Noise(const Architecture& architecture);

  void draw(Random& random);

  /// For each dense layer: its inputs' factors, a 1 for the bias, and its outputs' factors, padded
  /// with zeros to a multiple of 64.
  std::span<const float> factors() const { return factors_; }
  size_t first_input(size_t layer) const { return layers_[layer].first; }
  size_t first_output(size_t layer) const { return first_input(layer) + layers_[layer].inputs + 1; }

 private:
  /// One for each operation, with no inputs or outputs unless it is dense.
  struct LayerFactors {
    size_t first;
    size_t inputs;
    size_t outputs;
  };

  std::vector<LayerFactors> layers_;
  std::vector<float> factors_;
};

/// The scales that a noisy network starts with; zero outside its dense layers.
Weights initial_noise_scales(const Architecture& architecture, double noise_scale);

}  // namespace qrush
