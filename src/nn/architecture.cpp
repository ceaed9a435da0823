#include "nn/architecture.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "qrush/error.h"

namespace qrush {
namespace {

Layer convolution_layer(std::string name, Shape input, Convolution spec) {
  if (spec.kernel > input.height || spec.kernel > input.width) {
    throw UsageError(formatted("convolutions: the {0}x{0} kernel of {1} exceeds its {2}x{3} input",
                               spec.kernel, name, input.height, input.width));
  }
  const auto positions = [&](int size) { return (size - spec.kernel) / spec.stride + 1; };
  return {.name = std::move(name),
          .input = input,
          .output = {spec.channels, positions(input.height), positions(input.width)},
          .kernel_height = spec.kernel,
          .kernel_width = spec.kernel,
          .stride = spec.stride};
}

Layer dense_layer(std::string name, Shape input, int units) {
  return {.name = std::move(name),
          .dense = true,
          .input = input,
          .output = {units},
          .kernel_height = input.height,
          .kernel_width = input.width};
}

void fill_uniform(Tensor& tensor, double limit, Random& random) {
  for (float& value : tensor.values) value = static_cast<float>(random.uniform(-limit, limit));
}

}  // namespace

Architecture::Architecture(const Input& reads, const std::vector<Convolution>& convolutions,
                           const std::vector<int>& hidden, int outputs)
    : input(reads) {
  Shape shape = input.frame;
  shape.channels *= input.frames;
  const auto add = [&](Layer layer) { shape = layers.emplace_back(std::move(layer)).output; };
  for (size_t i = 0; i < convolutions.size(); ++i) {
    add(convolution_layer(formatted("conv{}", i + 1), shape, convolutions[i]));
  }
  for (size_t i = 0; i < hidden.size(); ++i) {
    add(dense_layer(formatted("fc{}", i + 1), shape, hidden[i]));
  }
  add(dense_layer("head", shape, outputs));
  layers.back().relu = false;

  if (parameter_count() > kMaxParameters) {
    throw UsageError(formatted(
        "the network would have {} parameters and the limit is {}; reduce hidden or convolutions",
        parameter_count(), kMaxParameters));
  }
}

int64_t Architecture::parameter_count() const {
  int64_t count = 0;
  for (const Layer& layer : layers) count += (layer.fan_in() + 1) * layer.output.channels;
  return count;
}

int64_t Architecture::multiply_adds() const {
  int64_t count = 0;
  for (const Layer& layer : layers) {
    count += layer.fan_in() * layer.output.channels * layer.output.height * layer.output.width;
  }
  return count;
}

Weights Architecture::zero_weights() const {
  Weights weights;
  for (const Layer& layer : layers) {
    const int64_t units = layer.output.channels;
    std::vector<int64_t> shape{units, layer.fan_in()};
    if (!layer.dense)
      shape = {units, layer.input.channels, layer.kernel_height, layer.kernel_width};
    weights.push_back({layer.name + ".weight", shape, std::vector<float>(units * layer.fan_in())});
    weights.push_back({layer.name + ".bias", {units}, std::vector<float>(units)});
  }
  return weights;
}

Weights Architecture::initial_weights(const Config& config, Random random) const {
  Weights weights = zero_weights();
  for (size_t i = 0; i < layers.size(); ++i) {
    const Layer& layer = layers[i];
    const auto fan_in = static_cast<double>(layer.fan_in());
    const double fan_out =
        layer.output.channels * (layer.dense ? 1.0 : layer.kernel_height * layer.kernel_width);
    const bool glorot = config.initialization == Initialization::kGlorot;
    double limit = glorot ? std::sqrt(6 / (fan_in + fan_out)) : 1 / std::sqrt(fan_in);
    if (!glorot) fill_uniform(weights[2 * i + 1], limit, random);
    if (i + 1 == layers.size()) limit = config.head_init_limit.value_or(limit);
    if (i == 0) limit *= config.input_gain;
    fill_uniform(weights[2 * i], limit, random);
  }
  return weights;
}

void Architecture::check(const Weights& weights) const {
  const Weights expected = zero_weights();
  if (weights.size() != expected.size()) {
    throw Error(formatted("the model has {} tensors but its network needs {}", weights.size(),
                          expected.size()));
  }
  for (const Tensor& wanted : expected) {
    const Tensor& found = find_tensor(weights, wanted.name);
    if (found.shape != wanted.shape || found.values.size() != wanted.values.size()) {
      throw Error(formatted("tensor {} has shape [{}] but its network needs [{}]", found.name,
                            join(found.shape, ", "), join(wanted.shape, ", ")));
    }
    if (!std::ranges::all_of(found.values, [](float value) { return std::isfinite(value); })) {
      throw Error(formatted("tensor {} holds a value that is not finite", found.name));
    }
  }
}

}  // namespace qrush
