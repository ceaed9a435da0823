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
    const Value input =
        graph_.input("observations", layout_.bytes ? Type::kUint8 : Type::kFloat, layout_.shape);
    const auto [images, floats] = network_inputs(input);
    Value x = add_network(graph_, network_architecture(config_, model_.spec), model_.weights,
                          images, floats);
    x = config_.algorithm == Algorithm::kA3c ? policy_in_onnx(graph_, x, model_.spec.action_count())
                                             : q_values(x);
    return graph_.finish("q_values", graph_.reshape(x, {-1, actions_}), {actions_});
  }

 private:
  using Value = OnnxGraph::Value;
  using Type = OnnxGraph::Type;

  // The images and the floats, either of which may be empty.
  std::pair<Value, Value> network_inputs(const Value& input) {
    const EnvSpec& spec = model_.spec;
    if (spec.kind == EnvSpec::Kind::kVector) {
      const Value states = graph_.reshape(input, {-1, channels()});
      const bool paired = config_.network_form == NetworkForm::kStateAction;
      return {{}, paired ? paired_with_each_action(states) : states};
    }
    if (spec.numbers_beside_image == 0) return {as_images(planes(input)), {}};
    const auto pixels = static_cast<int64_t>(spec.frame_pixels());
    const int64_t numbers = spec.numbers_beside_image;
    const Value frames = graph_.reshape(input, {-1, pixels + numbers});
    return {as_images(graph_.columns(frames, 0, pixels)),
            graph_.reshape(graph_.columns(frames, pixels, pixels + numbers),
                           {-1, spec.history * numbers})};
  }

  // Levels from 0 to 255, in the order of a frame's bytes.
  Value planes(Value x) {
    x = as_floats(x);
    if (layout_.channels_last) {
      x = graph_.reshape(x, {-1, model_.spec.height, model_.spec.width, layout_.shape.back()});
      x = graph_.apply("Transpose", {x}, {{"perm", {0, 3, 1, 2}}});
    }
    if (layout_.codes.empty()) return x;
    x = graph_.reshape(x, {-1, 1, int64_t{model_.spec.height} * model_.spec.width});
    const Tensor codes{
        "codes", {std::ssize(layout_.codes), 1}, {layout_.codes.begin(), layout_.codes.end()}};
    const Value hot = as_floats(graph_.apply("Equal", {x, graph_.constant(codes)}));
    Value levels = graph_.apply("Mul", {hot, white()});
    if (!layout_.other_codes) return levels;
    const Value coded = graph_.apply("Mul", {x, graph_.apply("ReduceMax", {hot}, {{"axes", {1}}})});
    return graph_.apply("Concat", {levels, graph_.apply("Sub", {x, coded})}, {{"axis", {1}, true}});
  }

  Value as_images(const Value& levels) {
    return graph_.reshape(graph_.apply("Div", {levels, white()}),
                          {-1, channels(), model_.spec.height, model_.spec.width});
  }

  Value as_floats(const Value& x) {
    return graph_.apply("Cast", {x}, {{"to", {static_cast<int>(Type::kFloat)}, true}});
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

  Value white() {
    if (white_.empty()) white_ = graph_.constant(Tensor{"white", {}, {255}});
    return white_;
  }

  int64_t channels() const { return int64_t{model_.spec.history} * model_.spec.channels; }

  const Config& config_;
  const ModelFile& model_;
  int64_t actions_;
  ObservationLayout layout_ = observation_layout(model_, config_.history > 1);
  OnnxGraph graph_;
  Value white_;
};

}  // namespace

std::string onnx_model(const Config& config, const ModelFile& model) {
  return OnnxExporter(config, model).run();
}

}  // namespace qrush
