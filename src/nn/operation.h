#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace qrush {

/// A grid of positions, each with a row of channels. A vector has a single position.
struct Shape {
  int channels = 0;
  int height = 1;
  int width = 1;

  int64_t positions() const { return int64_t{height} * width; }
};

/// The input positions that one output position reads. Each of them is a *tap*.
struct Window {
  int height = 1;
  int width = 1;
  int stride = 1;
  /// Positions added on every side of the input.
  int padding = 0;
};

/// What a network is made of. Each equals the PyTorch module or function that it names.
namespace op {

/// Conv2d or, with a window that covers the whole input, Flatten and Linear.
struct Linear {
  int channels = 0;
  Window window{};
  bool dense = false;
};

/// ReLU.
struct Relu {};

/// LayerNorm over the channels of each position, so that equal positions stay equal.
struct LayerNorm {
  static constexpr float kEpsilon = 1e-5F;
};

/// MaxPool2d. Among equal values the first in the window gets the gradient.
struct MaxPool {
  Window window;
};

/// The sum of two inputs of one shape.
struct Add {};

/// The channels of one input and then those of another: torch.cat.
struct Join {};

/// From each action's advantage and then the state's value, each of the same number of channels:
/// value + advantage - mean advantage, for each action (Wang et al. 2016).
struct Dueling {
  int actions = 0;
};

/// The floats that come with the input's images, of all its frames, as one vector.
struct Numbers {
  int count = 0;
};

}  // namespace op

using OperationKind = std::variant<op::Linear, op::Relu, op::LayerNorm, op::MaxPool, op::Add,
                                   op::Join, op::Dueling, op::Numbers>;

/// Names the network's input, which is 0, or the output of its n-th operation.
using ValueId = int;
constexpr ValueId kInputValue = 0;

struct Operation {
  template <class Kind>
  bool is() const {
    return std::holds_alternative<Kind>(kind);
  }
  bool is_dense() const { return is<op::Linear>() && std::get<op::Linear>(kind).dense; }
  bool has_parameters() const { return fan_in > 0; }
  bool reads_input() const { return inputs.front() == kInputValue; }

  OperationKind kind;
  std::vector<ValueId> inputs;
  /// Of the first input.
  Shape input{};
  Shape output{};
  Window window{};

  /// Its parameters are the tensors NAME.weight and NAME.bias, at `first_tensor` and the next place
  /// in Weights. Each output channel has `fan_in` weights and a bias.
  std::string name{};
  int64_t fan_in = 0;
  int first_tensor = 0;
};

}  // namespace qrush
