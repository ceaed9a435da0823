#include "nn/input_scaling.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "qrush/error.h"

namespace qrush {
namespace {

// Folding in a centre of so many units costs about two of single precision's seven digits.
constexpr float kFarthestFoldedCentre = 100;

}  // namespace

InputScaling::InputScaling(const Input& input)
    : centres(static_cast<size_t>(input.frames) * input.frame_floats()), gains(centres.size(), 1) {}

InputScaling InputScaling::take_from(Weights& weights, const Input& input) {
  InputScaling scaling(input);
  const auto origin = std::ranges::find(weights, kOriginTensor, &Tensor::name);
  if (origin == weights.end()) return scaling;
  if (origin->values.size() != scaling.centres.size() ||
      !std::ranges::all_of(origin->values, [](float value) { return std::isfinite(value); })) {
    throw Error(
        formatted("tensor {} must hold {} finite numbers", kOriginTensor, scaling.centres.size()));
  }
  scaling.centres = std::move(origin->values);
  weights.erase(origin);
  return scaling;
}

void InputScaling::fold_into(Weights& weights, const Architecture& architecture) const {
  for (const Operation* layer : readers_of_pixels(architecture)) {
    for (float& weight : weights[layer->first_tensor].values) {
      weight *= pixel_gain / kPlainPixelGain;
    }
  }
  const size_t count = centres.size();
  Tensor origin{kOriginTensor, {static_cast<int64_t>(count)}, centres};
  for (size_t i = 0; i < count; ++i) {
    if (std::abs(centres[i] * gains[i]) <= kFarthestFoldedCentre) origin.values[i] = 0;
  }
  for (const Operation* layer : readers_of_floats(architecture)) {
    std::vector<float>& matrix = weights[layer->first_tensor].values;
    for (size_t unit = 0; float& bias : weights[layer->first_tensor + 1].values) {
      double sum = bias;
      for (size_t i = 0; i < count; ++i) {
        float& weight = matrix[unit * count + i];
        weight *= gains[i];
        sum -= double{weight} * (centres[i] - origin.values[i]);
      }
      bias = static_cast<float>(sum);
      ++unit;
    }
  }
  weights.push_back(std::move(origin));
}

std::vector<const Operation*> readers_of_floats(const Architecture& architecture) {
  const std::vector<Operation>& operations = architecture.operations;
  ValueId floats = kInputValue;
  if (architecture.input.pixels) {
    const auto numbers = std::ranges::find_if(operations, &Operation::is<op::Numbers>);
    if (numbers == operations.end()) return {};
    floats = static_cast<ValueId>(numbers - operations.begin()) + 1;
  }
  std::vector<const Operation*> readers;
  for (const int place : architecture.readers(floats)) readers.push_back(&operations[place]);
  return readers;
}

std::vector<const Operation*> readers_of_pixels(const Architecture& architecture) {
  std::vector<const Operation*> readers;
  for (const Operation& operation : architecture.operations) {
    if (architecture.input.pixels && operation.reads_input() && operation.has_parameters()) {
      readers.push_back(&operation);
    }
  }
  return readers;
}

void drop_needless_origin(Weights& weights) {
  std::erase_if(weights, [](const Tensor& tensor) {
    return tensor.name == kOriginTensor &&
           std::ranges::all_of(tensor.values, [](float value) { return value == 0; });
  });
}

}  // namespace qrush
