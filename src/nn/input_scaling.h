#pragma once

#include <vector>

#include "nn/architecture.h"

// A network in training sees its input centred and scaled. A model has that folded into its first
// layers, and so takes observations as they come. Only a centre that is so far from zero that the
// sums would lose their precision stays outside, as the tensor `input.origin`: it is subtracted
// from the input's floats, of all frames, before anything else.

namespace qrush {

inline constexpr const char* kOriginTensor = "input.origin";

/// A network sees each pixel times `pixel_gain`, and its i-th float, x, as
/// (x - centres[i]) * gains[i].
struct InputScaling {
  static constexpr float kPlainPixelGain = 1.0F / 255;

  /// One that leaves the floats as they are.
  explicit InputScaling(const Input& input);

  /// The one that a model needs. Takes the origin out of `weights`, which leaves just the network's
  /// own. Throws Error if it does not fit.
  static InputScaling take_from(Weights& weights, const Input& input);

  /// Makes a model of the weights that went with this scaling. Appends an origin, if only of zeros.
  void fold_into(Weights& weights, const Architecture& architecture) const;

  std::vector<float> centres;
  std::vector<float> gains;
  float pixel_gain = kPlainPixelGain;
};

/// The layers that the input's floats meet, and those that its pixels do.
std::vector<const Operation*> readers_of_floats(const Architecture& architecture);
std::vector<const Operation*> readers_of_pixels(const Architecture& architecture);

/// Removes an origin of zeros.
void drop_needless_origin(Weights& weights);

}  // namespace qrush
