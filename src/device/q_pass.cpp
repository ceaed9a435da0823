#include "device/q_pass.h"

#include <cstring>

namespace qrush {

Observations StateActionInputs::operator()(const EnvSpec& spec, Observations observations,
                                           std::span<const int> actions) {
  const size_t pairs_per_state = actions.empty() ? spec.action_count() : 1;
  const size_t state_size = static_cast<size_t>(spec.channels) * spec.history;
  const size_t row_size = state_size + spec.action_count();
  rows_.resize(observations.size() / spec.history * pairs_per_state);
  values_.assign(rows_.size() * row_size, 0);
  for (size_t pair = 0; pair < rows_.size(); ++pair) {
    const size_t state = pair / pairs_per_state;
    float* row = &values_[pair * row_size];
    for (int frame = 0; frame < spec.history; ++frame) {
      std::memcpy(row + frame * spec.channels, observations[state * spec.history + frame],
                  spec.frame_bytes());
    }
    row[state_size + (actions.empty() ? pair % pairs_per_state : actions[state])] = 1;
    rows_[pair] = reinterpret_cast<const uint8_t*>(row);
  }
  return rows_;
}

QPass::QPass(const Network& network, EnvSpec spec, NetworkForm form, const Objective& objective)
    : pass_(network.make_pass()), spec_(std::move(spec)), form_(form), objective_(objective) {}

BatchValues QPass::operator()(Observations observations) {
  if (form_ == NetworkForm::kStateAction) observations = inputs_(spec_, observations);
  const std::span<const float> outputs = pass_->forward(observations);
  const size_t width = width_of(objective_);
  values_.resize(outputs.size());
  q_.resize(outputs.size() / width);
  std::visit(
      [&]<class Kind>(const Kind& objective) {
        const ReadValue<Kind> read{objective, outputs.data(), values_.data(), q_.data()};
        for (int i = 0, count = static_cast<int>(q_.size()); i < count; ++i) read(i, 0);
      },
      objective_);
  const size_t actions = spec_.action_count();
  return {{q_.data(), actions}, {values_.data(), actions * width}};
}

}  // namespace qrush
