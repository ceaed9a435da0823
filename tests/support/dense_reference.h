#pragma once

#include <algorithm>
#include <cmath>
#include <cstring>
#include <vector>

#include "nn/architecture.h"
#include "nn/observations.h"

namespace qrush::testing {

/// A list of operations as a textbook would run it: one number at a time, in double precision.
/// Each number notes its derivatives with respect to those that it came from, so the backward pass
/// is the chain rule and knows no operation.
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
    values_ = {read(frames)};
    margin_ = 1;
    for (const Operation& operation : architecture_.operations) {
      Values output(operation.output.channels * operation.output.positions());
      for (size_t out = 0; out < output.size(); ++out) {
        output[out] = number(operation, out, [](Source, double) {});
      }
      values_.push_back(std::move(output));
    }
    return values_.back();
  }

  /// Adds the last observation's share to `gradients`.
  void backward(const Values& output_slopes) {
    std::vector<Values> slopes;
    slopes.reserve(values_.size());
    for (const Values& value : values_) slopes.emplace_back(value.size());
    slopes.back() = output_slopes;
    for (size_t i = architecture_.operations.size(); i-- > 0;) {
      for (size_t out = 0; out < slopes[i + 1].size(); ++out) {
        const double slope = slopes[i + 1][out];
        if (slope == 0) continue;
        number(architecture_.operations[i], out, [&](Source source, double derivative) {
          (source.is_parameter ? gradients : slopes)[source.array][source.index] +=
              slope * derivative;
        });
      }
    }
  }

  /// How near the last observation came to a kink, relative to the numbers there.
  double margin() const { return margin_; }

  /// In the order and layout of Weights.
  std::vector<Values> parameters;
  std::vector<Values> gradients;

 private:
  struct Source {
    bool is_parameter;
    int array;
    size_t index;
  };

  /// Output `out` of an operation, as [channel][y][x]. Calls `note(source, derivative)`.
  template <class Note>
  double number(const Operation& operation, size_t out, const Note& note) {
    const size_t positions = operation.output.positions();
    const size_t channel = out / positions;
    const Values& x = values_[operation.inputs.front()];
    // Gives `factor` times a number of an input.
    const auto term = [&](size_t input, size_t index, double factor = 1) {
      note(Source{false, operation.inputs[input], index}, factor);
      return factor * values_[operation.inputs[input]][index];
    };
    const auto parameter = [&](int offset, size_t index, double factor) {
      note(Source{true, operation.first_tensor + offset, index}, factor);
      return parameters[operation.first_tensor + offset][index];
    };

    if (operation.is<op::Linear>()) {
      double sum = parameter(1, channel, 1);
      const size_t taps = operation.fan_in / operation.input.channels;
      for (size_t from = 0; from < static_cast<size_t>(operation.input.channels); ++from) {
        for_each_tap(operation, out, from, [&](size_t tap, size_t in) {
          sum += term(0, in, parameter(0, channel * operation.fan_in + from * taps + tap, x[in]));
        });
      }
      return sum;
    }
    if (operation.is<op::Relu>()) {
      if (out == 0) note_distance_from_zero(x);
      return x[out] > 0 ? term(0, out) : 0;
    }
    if (operation.is<op::MaxPool>()) {
      size_t best = x.size();
      for_each_tap(operation, out, channel, [&](size_t, size_t in) {
        if (best < x.size() && x[in] != x[best]) {
          margin_ = std::min(margin_, std::abs(x[in] - x[best]) / std::abs(x[best]));
        }
        if (best == x.size() || x[in] > x[best]) best = in;
      });
      return term(0, best);
    }
    if (operation.is<op::Add>()) return term(0, out) + term(1, out);
    if (operation.is<op::Join>()) return out < x.size() ? term(0, out) : term(1, out - x.size());
    if (const auto* dueling = std::get_if<op::Dueling>(&operation.kind)) {
      const size_t width = x.size() / (dueling->actions + 1);
      double sum = term(0, out) + term(0, x.size() - width + out % width);
      for (int action = 0; action < dueling->actions; ++action) {
        sum += term(0, action * width + out % width, -1.0 / dueling->actions);
      }
      return sum;
    }

    // LayerNorm.
    const double count = operation.output.channels;
    double mean = 0;
    double variance = op::LayerNorm::kEpsilon;
    for (size_t in = out % positions; in < x.size(); in += positions) mean += x[in] / count;
    for (size_t in = out % positions; in < x.size(); in += positions) {
      variance += std::pow(x[in] - mean, 2) / count;
    }
    const double normal = (x[out] - mean) / std::sqrt(variance);
    const double weight = parameter(0, channel, normal);
    for (size_t in = out % positions; in < x.size(); in += positions) {
      const double others = (1 + (x[out] - mean) * (x[in] - mean) / variance) / count;
      term(0, in, weight * ((in == out ? 1 : 0) - others) / std::sqrt(variance));
    }
    return weight * normal + parameter(1, channel, 1);
  }

  template <class Visit>
  static void for_each_tap(const Operation& operation, size_t out, size_t channel,
                           const Visit& visit) {
    const auto [height, width, stride, padding] = operation.window;
    const auto position = static_cast<int>(out % operation.output.positions());
    const int top = position / operation.output.width * stride - padding;
    const int left = position % operation.output.width * stride - padding;
    const Shape& input = operation.input;
    for (int y = std::max(top, 0); y < std::min(top + height, input.height); ++y) {
      for (int x = std::max(left, 0); x < std::min(left + width, input.width); ++x) {
        visit((y - top) * width + x - left, (channel * input.height + y) * input.width + x);
      }
    }
  }

  void note_distance_from_zero(const Values& values) {
    double size = 0;
    for (const double value : values) size += std::abs(value) / static_cast<double>(values.size());
    for (const double value : values) {
      if (value != 0) margin_ = std::min(margin_, std::abs(value) / size);
    }
  }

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

  Architecture architecture_;
  /// By ValueId.
  std::vector<Values> values_;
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
