#pragma once

#include <algorithm>
#include <cmath>
#include <cstring>
#include <vector>

#include "nn/architecture.h"
#include "nn/observations.h"

namespace qrush::testing {

/// The network of a textbook: dense loops in double precision, one observation at a time.
class DenseReference {
 public:
  using Values = std::vector<double>;

  DenseReference(Architecture architecture, const Weights& weights)
      : architecture_(std::move(architecture)) {
    for (const Tensor& tensor : weights) {
      parameters.emplace_back(tensor.values.begin(), tensor.values.end());
      gradients.emplace_back(tensor.values.size());
    }
  }

  const Values& forward(Observations frames) {
    activations_ = {read(frames)};
    margin_ = 1;
    for (size_t i = 0; i < architecture_.layers.size(); ++i) {
      const Layer& layer = architecture_.layers[i];
      const Values& input = activations_.back();
      const size_t positions = static_cast<size_t>(layer.output.height) * layer.output.width;
      Values output(layer.output.channels * positions);
      for (size_t out = 0; out < output.size(); ++out) {
        double sum = parameters[2 * i + 1][out / positions];
        double magnitude = std::abs(sum);
        for_each_term(layer, out, [&](size_t weight, size_t in) {
          const double term = parameters[2 * i][weight] * input[in];
          sum += term;
          magnitude += std::abs(term);
        });
        if (layer.relu && magnitude > 0) margin_ = std::min(margin_, std::abs(sum) / magnitude);
        output[out] = layer.relu ? std::max(sum, 0.0) : sum;
      }
      activations_.push_back(std::move(output));
    }
    return activations_.back();
  }

  /// Adds the last observation's share to `gradients`.
  void backward(Values slopes) {
    for (size_t i = architecture_.layers.size(); i-- > 0;) {
      const Layer& layer = architecture_.layers[i];
      const size_t positions = slopes.size() / layer.output.channels;
      Values below(activations_[i].size());
      for (size_t out = 0; out < slopes.size(); ++out) {
        if (layer.relu && activations_[i + 1][out] == 0) continue;
        gradients[2 * i + 1][out / positions] += slopes[out];
        for_each_term(layer, out, [&](size_t weight, size_t in) {
          gradients[2 * i][weight] += slopes[out] * activations_[i][in];
          below[in] += slopes[out] * parameters[2 * i][weight];
        });
      }
      slopes = std::move(below);
    }
  }

  /// How near the last observation came to a ReLU's kink, relative to the terms of the sum there.
  double margin() const { return margin_; }

  /// In the order and layout of Weights.
  std::vector<Values> parameters;
  std::vector<Values> gradients;

 private:
  Values read(Observations frames) const {
    const Shape& shape = architecture_.input.frame;
    Values values;
    for (const uint8_t* frame : frames) {
      for (int i = 0; i < shape.channels * shape.height * shape.width; ++i) {
        float value = 0;
        if (!architecture_.input.pixels)
          std::memcpy(&value, frame + i * sizeof(float), sizeof(float));
        values.push_back(architecture_.input.pixels ? frame[i] / 255.0 : value);
      }
    }
    return values;
  }

  template <class Visit>
  static void for_each_term(const Layer& layer, size_t out, const Visit& visit) {
    const size_t x = out % layer.output.width * layer.stride;
    const size_t y = out / layer.output.width % layer.output.height * layer.stride;
    size_t weight = out / layer.output.width / layer.output.height * layer.fan_in();
    for (int channel = 0; channel < layer.input.channels; ++channel) {
      for (int line = 0; line < layer.kernel_height; ++line) {
        const size_t first = (channel * layer.input.height + y + line) * layer.input.width + x;
        for (int column = 0; column < layer.kernel_width; ++column) visit(weight++, first + column);
      }
    }
  }

  Architecture architecture_;
  std::vector<Values> activations_;
  double margin_ = 1;
};

/// |found - expected| / |expected|, in the Euclidean norm.
template <class Found, class Expected>
double relative_error(const Found& found, const Expected& expected) {
  if (found.size() != expected.size()) return INFINITY;
  double error = 0;
  double size = 0;
  for (size_t i = 0; i < expected.size(); ++i) {
    error += std::pow(static_cast<double>(found[i]) - expected[i], 2);
    size += std::pow(expected[i], 2);
  }
  return error == 0 ? 0 : std::sqrt(error / size);
}

}  // namespace qrush::testing
