#include "policy/onnx_export.h"

#include "nn/network_onnx.h"
#include "objective/actor_critic.h"
#include "objective/objective.h"

namespace qrush {
namespace {

class OnnxExporter {
 public:
  OnnxExporter(const Config& config, const ModelFile& model)
      : config_(config), model_(model), actions_(model.spec.action_count()) {}

  std::string run() {
    Value x = model_.spec.kind == EnvSpec::Kind::kImage ? images() : vectors();
    if (config_.network_form == NetworkForm::kStateAction) x = paired_with_each_action(x);
    x = add_network(graph_, network_architecture(config_, model_.spec), model_.weights, x);
    x = config_.algorithm == Algorithm::kA3c ? policy_in_onnx(graph_, x, model_.spec.action_count())
                                             : q_values(x);
    return graph_.finish("q_values", graph_.reshape(x, {-1, actions_}), {actions_});
  }

 private:
  using Value = OnnxGraph::Value;
  using Type = OnnxGraph::Type;

  Value vectors() {
    const Value x = graph_.input("observations", Type::kFloat, observation_layout(model_).shape);
    return graph_.reshape(x, {-1, channels()});
  }

  Value images() {
    const ObservationLayout layout = observation_layout(model_);
    const int64_t height = model_.spec.height;
    const int64_t width = model_.spec.width;
    Value x = graph_.input("observations", Type::kUint8, layout.shape);
    x = graph_.apply("Cast", {x}, {{"to", {static_cast<int>(Type::kFloat)}, true}});
    x = graph_.apply("Div", {x, graph_.constant(Tensor{"white", {}, {255}})});
    if (layout.channels_last) {
      x = graph_.reshape(x, {-1, height, width, layout.shape.back()});
      x = graph_.apply("Transpose", {x}, {{"perm", {0, 3, 1, 2}}});
    }
    return graph_.reshape(x, {-1, channels(), height, width});
  }

  // [batch][state] becomes [batch and action][state, then one-hot action].
  Value paired_with_each_action(const Value& states) {
    const int64_t row = channels() + actions_;
    Tensor one_hot{"one_hot_actions", {actions_, row}, std::vector<float>(actions_ * row)};
    for (int64_t action = 0; action < actions_; ++action) {
      one_hot.values[action * row + channels() + action] = 1;
    }
    const Value padded =
        graph_.apply("Pad", {states, graph_.constant(OnnxGraph::Integers{0, 0, 0, actions_})});
    const Value pairs =
        graph_.apply("Add", {graph_.reshape(padded, {-1, 1, row}), graph_.constant(one_hot)});
    return graph_.reshape(pairs, {-1, row});
  }

  Value q_values(const Value& outputs) {
    return std::visit(
        [&](const auto& objective) {
          return objective.q_in_onnx(graph_,
                                     graph_.reshape(outputs, {-1, actions_, objective.width()}));
        },
        make_objective(config_));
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
