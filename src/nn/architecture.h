#pragma once

#include <string>
#include <vector>

#include "base/random.h"
#include "nn/weights.h"
#include "qrush/config.h"

namespace qrush {

struct Shape {
  int channels = 0;
  int height = 1;
  int width = 1;
};

/// A convolution without padding. A dense layer is one whose kernel covers its whole input.
struct Layer {
  std::string name;
  bool dense = false;
  bool relu = true;
  Shape input;
  Shape output;
  int kernel_height = 1;
  int kernel_width = 1;
  int stride = 1;

  int64_t fan_in() const { return int64_t{input.channels} * kernel_height * kernel_width; }
};

/// What a network reads: `frames` frames, stacked along their channels.
struct Input {
  /// Bytes that are divided by 255; otherwise floats, taken as they are.
  bool pixels = false;
  int frames = 1;
  Shape frame;
};

/// A network as a list of layers: convolutions, dense layers, and a linear head.
struct Architecture {
  /// Throws UsageError if a kernel does not fit its input, or the network is beyond kMaxParameters.
  Architecture(const Input& reads, const std::vector<Convolution>& convolutions,
               const std::vector<int>& hidden, int outputs);

  static constexpr int64_t kMaxParameters = 200'000'000;

  int output_count() const { return layers.back().output.channels; }
  int64_t parameter_count() const;

  /// Of one observation's forward pass, if nothing were shared or skipped.
  int64_t multiply_adds() const;

  /// Every tensor, named and shaped, filled with zeros.
  Weights zero_weights() const;

  /// Random weights, drawn as `config` says.
  Weights initial_weights(const Config& config, Random random) const;

  /// Throws Error unless `weights` has exactly this network's tensors, all finite.
  void check(const Weights& weights) const;

  Input input;
  std::vector<Layer> layers;
};

}  // namespace qrush
