#include "policy/onnx_export.h"

#include "agent/setup.h"
#include "io/onnx_graph.h"

namespace qrush {
namespace {

class OnnxExporter {
 public:
  OnnxExporter(const Config& config, const ModelFile& model)
      : config_(config), model_(model), actions_(model.spec.action_count()) {}

  std::string run() {
    Value x = model_.spec.kind == EnvSpec::Kind::kImage ? images() : vectors();
    if (config_.network_form == NetworkForm::kStateAction) x = paired_with_each_action(x);
    for (const Layer& layer : network_architecture(config_, model_.spec).layers)
      x = through(layer, x);
    const bool a3c = config_.algorithm == Algorithm::kA3c;
    x = reshape(x, {-1, actions_ + (config_.dueling || a3c ? 1 : 0), config_.atoms});
    if (a3c) x = policy_probabilities(x);
    if (config_.dueling) x = value_plus_advantages(x);
    if (config_.atoms > 1) x = expected_values(x);
    return graph_.finish("q_values", reshape(x, {-1, actions_}), {actions_});
  }

 private:
  using Value = OnnxGraph::Value;
  using Type = OnnxGraph::Type;

  Value vectors() {
    const Value x = graph_.input("observations", Type::kFloat, observation_layout(model_).shape);
    return reshape(x, {-1, channels()});
  }

  Value images() {
    const ObservationLayout layout = observation_layout(model_);
    const int64_t height = model_.spec.height;
    const int64_t width = model_.spec.width;
    Value x = graph_.input("observations", Type::kUint8, layout.shape);
    x = graph_.apply("Cast", {x}, {{"to", {static_cast<int>(Type::kFloat)}, true}});
    x = graph_.apply("Div", {x, graph_.constant(Tensor{"white", {}, {255}})});
    if (layout.channels_last) {
      x = reshape(x, {-1, height, width, layout.shape.back()});
      x = graph_.apply("Transpose", {x}, {{"perm", {0, 3, 1, 2}}});
    }
    return reshape(x, {-1, channels(), height, width});
  }

  // [batch][state] becomes [batch and action][state, then one-hot action].
  Value paired_with_each_action(const Value& states) {
    const int64_t row = channels() + actions_;
    Tensor one_hot{"one_hot_actions", {actions_, row}, std::vector<float>(actions_ * row)};
    for (int64_t action = 0; action < actions_; ++action) {
      one_hot.values[action * row + channels() + action] = 1;
    }
    const Value padded = graph_.apply("Pad", {states, list({0, 0, 0, actions_})});
    const Value pairs =
        graph_.apply("Add", {reshape(padded, {-1, 1, row}), graph_.constant(one_hot)});
    return reshape(pairs, {-1, row});
  }

  Value through(const Layer& layer, Value x) {
    const Value weight = graph_.constant(find_tensor(model_.weights, layer.name + ".weight"));
    const Value bias = graph_.constant(find_tensor(model_.weights, layer.name + ".bias"));
    if (layer.dense) {
      x = graph_.apply("Gemm", {graph_.apply("Flatten", {x}), weight, bias},
                       {{"transB", {1}, true}});
    } else {
      x = graph_.apply("Conv", {x, weight, bias},
                       {{"kernel_shape", {layer.kernel_height, layer.kernel_width}},
                        {"strides", {layer.stride, layer.stride}}});
    }
    return layer.relu ? graph_.apply("Relu", {x}) : x;
  }

  Value rows(const Value& head, int64_t first, int64_t last) {
    return graph_.apply("Slice", {head, list({first}), list({last}), list({1})});
  }

  Value policy_probabilities(const Value& head) {
    return graph_.apply("Softmax", {rows(head, 0, actions_)}, {{"axis", {1}, true}});
  }

  Value value_plus_advantages(const Value& head) {
    const Value advantages = rows(head, 0, actions_);
    const Value mean = graph_.apply("ReduceMean", {advantages}, {{"axes", {1}}});
    const Value offset = graph_.apply("Sub", {rows(head, actions_, actions_ + 1), mean});
    return graph_.apply("Add", {advantages, offset});
  }

  Value expected_values(const Value& logits) {
    const Support support{static_cast<float>(config_.value_min),
                          static_cast<float>(config_.value_max), config_.atoms};
    Tensor returns{"support", {support.atoms, 1}, {}};
    for (int atom = 0; atom < support.atoms; ++atom) returns.values.push_back(support.value(atom));
    const Value probabilities = graph_.apply("Softmax", {logits}, {{"axis", {2}, true}});
    return graph_.apply("MatMul", {probabilities, graph_.constant(returns)});
  }

  Value list(const OnnxGraph::Integers& values) { return graph_.constant(values); }
  Value reshape(const Value& x, const OnnxGraph::Integers& shape) {
    return graph_.apply("Reshape", {x, list(shape)});
  }
  int64_t channels() const { return int64_t{model_.spec.history} * model_.spec.channels; }

  const Config& config_;
  const ModelFile& model_;
  int64_t actions_;
  OnnxGraph graph_;
};

}  // namespace

std::string onnx_model(const Config& config, const ModelFile& model) {
  return OnnxExporter(config, model).run();
}

}  // namespace qrush
