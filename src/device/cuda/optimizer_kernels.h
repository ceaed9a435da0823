#pragma once

#include <cstddef>
#include <cstdint>

#include "math/optimizers.h"

// Kernels over a network's weights.

namespace qrush::cuda {

/// Evenly spaced weights of one tensor: a unit's, or a layer's biases.
struct Segment {
  size_t first;
  int count;
  int stride;
  int tensor;
};

struct SumSegmentSquares {
  QRUSH_HOST_DEVICE int terms(int segment) const { return segments[segment].count; }
  QRUSH_HOST_DEVICE float term(int segment, int i) const {
    const float gradient = gradients[segments[segment].first + i * segments[segment].stride];
    return gradient * gradient;
  }
  QRUSH_HOST_DEVICE void finish(int segment, float sum) const { squares[segment] = sum; }

  const Segment* segments;
  const float* gradients;
  float* squares;
};

struct FindClipFactors {
  QRUSH_HOST_DEVICE int terms(int /*tensor*/) const { return segment_count; }
  QRUSH_HOST_DEVICE float term(int tensor, int segment) const {
    return global || segments[segment].tensor == tensor ? squares[segment] : 0;
  }
  QRUSH_HOST_DEVICE void finish(int tensor, float sum) const {
    factors[tensor] = clip_factor(sum, max_norm);
  }

  const Segment* segments;
  int segment_count;
  const float* squares;
  bool global;
  double max_norm;
  float* factors;
};

template <class Step>
struct Optimize {
  QRUSH_HOST_DEVICE void operator()(int /*row*/, int i) const {
    const Step step = steps[meets_input[tensors[i]]];
    step(clip_factors[tensors[i]] * gradients[i], weights[i], means[i], squares[i]);
  }

  /// For most tensors, and for those that meet the input. They lie in the device's memory, since
  /// they change while a recorded launch does not.
  const Step* steps;
  const uint8_t* meets_input;
  const uint16_t* tensors;
  const float* clip_factors;
  const float* gradients;
  float* weights;
  float* means;
  float* squares;
};

/// result = offsets + values * noise, over a dense layer's weights. `offsets` may be null.
struct ApplyNoise {
  QRUSH_HOST_DEVICE void operator()(int unit, int column) const {
    const size_t i = static_cast<size_t>(unit) * columns + column;
    const float noise = input_factors[column] * output_factors[unit];
    result[i] = (offsets == nullptr ? 0 : offsets[i]) + values[i] * noise;
  }

  int columns;
  const float* input_factors;
  const float* output_factors;
  const float* offsets;
  const float* values;
  float* result;
};

struct Blend {
  QRUSH_HOST_DEVICE void operator()(int /*row*/, int i) const {
    target[i] += tau * (source[i] - target[i]);
  }

  const float* source;
  float tau;
  float* target;
};

}  // namespace qrush::cuda
