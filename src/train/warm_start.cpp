#include "train/warm_start.h"

#include <algorithm>

#include "base/text.h"
#include "nn/input_scaling.h"
#include "nn/networks.h"
#include "objective/objective.h"

namespace qrush {
namespace {

// A state-action network's first layer reads the state, and then one input for each action.
void copy_state_columns(const Tensor& from, int64_t columns, Tensor& to) {
  for (int64_t row = 0; row < to.shape[0]; ++row) {
    std::copy_n(&from.values[row * from.shape[1]], columns, &to.values[row * to.shape[1]]);
  }
}

}  // namespace

Weights inherited_weights(const InitialModel& model, const Config& config, const EnvSpec& spec) {
  model.require_body_for(config, spec);
  const bool keeps_head = model.has_head_for(config, spec);
  Weights weights = initial_weights(network_architecture(config, spec), config,
                                    Random(config.seed, Stream::kWeights));
  for (Tensor& tensor : weights) {
    const bool of_head = tensor.name.contains("head.") || tensor.name.starts_with("value_");
    if (of_head && !keeps_head) continue;
    const Tensor& trained = find_tensor(model.file.weights, tensor.name);
    if (trained.shape == tensor.shape) {
      tensor = trained;
    } else if (config.network_form == NetworkForm::kStateAction && tensor.name == "fc1.weight") {
      copy_state_columns(trained, int64_t{spec.history} * spec.channels, tensor);
    } else {
      throw Error(formatted("init is damaged: {} does not fit its network", tensor.name));
    }
  }
  const auto origin = std::ranges::find(model.file.weights, kOriginTensor, &Tensor::name);
  if (origin == model.file.weights.end()) return weights;
  std::vector<float>& centres = weights.emplace_back(*origin).values;
  if (config.network_form == NetworkForm::kStateAction) {
    centres.resize(spec.history * spec.channels + spec.action_count());
  }
  return weights;
}

}  // namespace qrush
