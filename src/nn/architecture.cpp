#include "nn/architecture.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "qrush/error.h"

namespace qrush {
namespace {

/// Gives an operation its window, its output's shape and its weights for each channel.
struct Shaping {
  void operator()(const op::Linear& linear) const {
    slide(linear.window);
    operation.output.channels = linear.channels;
    operation.fan_in =
        int64_t{operation.input.channels} * linear.window.height * linear.window.width;
  }
  void operator()(const op::Relu&) const {}
  void operator()(const op::LayerNorm&) const { operation.fan_in = 1; }
  void operator()(const op::MaxPool& pool) const { slide(pool.window); }
  void operator()(const op::Add&) const {}
  void operator()(const op::Join&) const { operation.output.channels += second.channels; }
  void operator()(const op::Dueling& dueling) const {
    operation.output.channels -= operation.input.channels / (dueling.actions + 1);
  }
  void operator()(const op::Numbers& numbers) const { operation.output = {numbers.count}; }

  void slide(const Window& window) const {
    const Shape& input = operation.input;
    const int spare_height = input.height + 2 * window.padding - window.height;
    const int spare_width = input.width + 2 * window.padding - window.width;
    if (spare_height < 0 || spare_width < 0) {
      throw UsageError(formatted("convolutions: the {}x{} kernel of {} exceeds its {}x{} input",
                                 window.height, window.width, operation.name, input.height,
                                 input.width));
    }
    operation.window = window;
    operation.output.height = spare_height / window.stride + 1;
    operation.output.width = spare_width / window.stride + 1;
  }

  Operation& operation;
  Shape second;
};

std::vector<int64_t> weight_shape(const Operation& operation) {
  const int64_t units = operation.output.channels;
  if (!operation.is<op::Linear>()) return {units};
  if (operation.is_dense()) return {units, operation.fan_in};
  return {units, operation.input.channels, operation.window.height, operation.window.width};
}

}  // namespace

ValueId Architecture::add(OperationKind kind, std::vector<ValueId> inputs, std::string name) {
  Operation operation{.kind = kind, .inputs = std::move(inputs), .name = std::move(name)};
  operation.input = operation.output = shape(operation.inputs.front());
  operation.first_tensor =
      2 * static_cast<int>(std::ranges::count_if(operations, &Operation::has_parameters));
  std::visit(Shaping{operation, shape(operation.inputs.back())}, kind);
  operations.push_back(std::move(operation));
  if (parameter_count() > kMaxParameters) {
    throw UsageError(formatted(
        "the network would have at least {} parameters and the limit is {}; reduce hidden or "
        "convolutions",
        parameter_count(), kMaxParameters));
  }
  return static_cast<ValueId>(operations.size());
}

ValueId Architecture::add_dense(int units, ValueId from, std::string name) {
  return add(op::Linear{units, {shape(from).height, shape(from).width}, true}, {from},
             std::move(name));
}

Shape Architecture::shape(ValueId value) const {
  if (value != kInputValue) return operations[value - 1].output;
  return {input.frames * input.frame.channels, input.frame.height, input.frame.width};
}

std::vector<int> Architecture::readers(ValueId value) const {
  std::vector<int> places;
  for (int place = 0; place < std::ssize(operations); ++place) {
    if (std::ranges::contains(operations[place].inputs, value)) places.push_back(place);
  }
  return places;
}

bool Architecture::adds_to_gradient(int operation, size_t input_number) const {
  const std::vector<ValueId>& inputs = operations[operation].inputs;
  return readers(inputs[input_number]).back() != operation ||
         (input_number > 0 && inputs[input_number] == inputs.front());
}

int64_t Architecture::parameter_count() const {
  int64_t count = 0;
  for (const Operation& operation : operations) {
    if (operation.has_parameters()) count += (operation.fan_in + 1) * operation.output.channels;
  }
  return count;
}

int64_t Architecture::multiply_adds() const {
  int64_t count = 0;
  for (const Operation& operation : operations) {
    count += operation.fan_in * operation.output.channels * operation.output.positions();
  }
  return count;
}

Weights Architecture::zero_weights() const {
  Weights weights;
  for (const Operation& operation : operations) {
    if (!operation.has_parameters()) continue;
    const int64_t units = operation.output.channels;
    weights.push_back({operation.name + ".weight", weight_shape(operation),
                       std::vector<float>(units * operation.fan_in)});
    weights.push_back({operation.name + ".bias", {units}, std::vector<float>(units)});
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
