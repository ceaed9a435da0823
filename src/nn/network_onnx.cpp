#include "nn/network_onnx.h"

#include <algorithm>

#include "nn/input_scaling.h"

namespace qrush {
namespace {

using Value = OnnxGraph::Value;

/// One operation's nodes.
struct Nodes {
  Value operator()(const op::Linear& linear) const {
    if (!linear.dense) return graph.apply("Conv", {x, tensor("weight"), tensor("bias")}, window());
    return graph.apply("Gemm", {graph.apply("Flatten", {x}), tensor("weight"), tensor("bias")},
                       {{"transB", {1}, true}});
  }

  Value operator()(const op::Relu&) const { return graph.apply("Relu", {x}); }

  // Operator set 13 has no LayerNormalization.
  Value operator()(const op::LayerNorm&) const {
    const auto mean = [&](const Value& of) {
      return graph.apply("ReduceMean", {of}, {{"axes", {1}}});
    };
    const auto by_channel = [&](const char* part) {
      return is_map ? graph.reshape(tensor(part), {-1, 1, 1}) : tensor(part);
    };
    const Value centred = graph.apply("Sub", {x, mean(x)});
    const Value epsilon =
        graph.constant(Tensor{operation.name + ".epsilon", {}, {op::LayerNorm::kEpsilon}});
    const Value variance = mean(graph.apply("Mul", {centred, centred}));
    const Value deviation = graph.apply("Sqrt", {graph.apply("Add", {variance, epsilon})});
    const Value normal = graph.apply("Div", {centred, deviation});
    const Value scaled = graph.apply("Mul", {normal, by_channel("weight")});
    return graph.apply("Add", {scaled, by_channel("bias")});
  }

  Value operator()(const op::MaxPool&) const { return graph.apply("MaxPool", {x}, window()); }
  Value operator()(const op::Add&) const { return graph.apply("Add", {x, second}); }

  Value operator()(const op::Join&) const {
    return graph.apply("Concat", {x, second}, {{"axis", {1}, true}});
  }

  Value operator()(const op::Dueling& dueling) const {
    const int actions = dueling.actions;
    const Value head = graph.reshape(x, {-1, actions + 1, operation.output.channels / actions});
    const Value advantages = graph.columns(head, 0, actions);
    const Value mean = graph.apply("ReduceMean", {advantages}, {{"axes", {1}}});
    const Value offset = graph.apply("Sub", {graph.columns(head, actions, actions + 1), mean});
    return graph.apply("Flatten", {graph.apply("Add", {advantages, offset})});
  }

  Value operator()(const op::Numbers&) const { return floats; }

  Value tensor(const char* part) const {
    return graph.constant(find_tensor(weights, operation.name + "." + part));
  }

  std::vector<OnnxGraph::Attribute> window() const {
    const auto [height, width, stride, padding] = operation.window;
    return {{"kernel_shape", {height, width}},
            {"strides", {stride, stride}},
            {"pads", {padding, padding, padding, padding}}};
  }

  OnnxGraph& graph;
  const Weights& weights;
  const Operation& operation;
  Value x;
  Value second;
  Value floats;
  /// Whether `x` has the axes y and x.
  bool is_map;
};

}  // namespace

Value add_network(OnnxGraph& graph, const Architecture& architecture, const Weights& weights,
                  const Value& images, Value floats) {
  if (std::ranges::contains(weights, kOriginTensor, &Tensor::name)) {
    floats = graph.apply("Sub", {floats, graph.constant(find_tensor(weights, kOriginTensor))});
  }
  std::vector<Value> values{architecture.input.pixels ? images : floats};
  std::vector<bool> is_map{architecture.input.pixels};
  for (const Operation& operation : architecture.operations) {
    const ValueId first = operation.inputs.front();
    const Value second = values[operation.inputs.back()];
    const Nodes nodes{graph, weights, operation, values[first], second, floats, is_map[first]};
    values.push_back(std::visit(nodes, operation.kind));
    is_map.push_back(is_map[first] && !operation.is_dense() && !operation.is<op::Numbers>());
  }
  return values.back();
}

}  // namespace qrush
