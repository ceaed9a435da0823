#include "agent/q_network.h"

#include <algorithm>
#include <cstring>

#include "agent/rollout.h"
#include "agent/setup.h"
#include "math/q_learning.h"

namespace qrush {
namespace {

// The head's outputs as [state][action][atom]. `storage` holds them if they need computing.
std::span<const float> action_predictions(const QNetwork& network, std::span<const float> outputs,
                                          std::vector<float>& storage) {
  if (!network.dueling) return outputs;
  const size_t head_size = network.architecture.output_count();
  const size_t state_size = head_size - network.atoms();
  const size_t states = outputs.size() / head_size;
  storage.resize(states * state_size);
  for (size_t i = 0; i < states; ++i) {
    combine_dueling(outputs.subspan(i * head_size, head_size), network.actions(),
                    std::span(storage).subspan(i * state_size, state_size));
  }
  return storage;
}

}  // namespace

QNetwork::QNetwork(const Config& config, EnvSpec env_spec, const Device& on)
    : spec(std::move(env_spec)),
      form(config.network_form),
      dueling(config.dueling),
      support{static_cast<float>(config.value_min), static_cast<float>(config.value_max),
              config.atoms},
      architecture(network_architecture(config, spec)),
      device(on(architecture, config.noisy ? std::optional(config.noise_scale) : std::nullopt)) {
  if (atoms() > 1 && !(support.min < support.max)) {
    throw UsageError("value_min must be below value_max");
  }
}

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

QPass::QPass(const QNetwork& network)
    : network_(network),
      pass_(network.device->make_pass()),
      values_{network.actions(), network.atoms(), {}, {}} {}

const ActionValues& QPass::operator()(Observations observations) {
  if (network_.form == NetworkForm::kStateAction) {
    observations = inputs_(network_.spec, observations);
  }
  const auto predictions = action_predictions(network_, pass_->forward(observations), predictions_);
  const size_t atoms = network_.atoms();
  if (atoms == 1) {
    values_.q.assign(predictions.begin(), predictions.end());
    return values_;
  }
  values_.q.resize(predictions.size() / atoms);
  values_.probabilities.resize(predictions.size());
  for (size_t i = 0; i < values_.q.size(); ++i) {
    const auto probabilities = std::span(values_.probabilities).subspan(i * atoms, atoms);
    softmax(predictions.subspan(i * atoms, atoms), probabilities);
    values_.q[i] = expected_value(network_.support, probabilities);
  }
  return values_;
}

QTrainer::QTrainer(QNetwork& network, const Config& config)
    : network_(network), trainer_(network.device->make_trainer(optimizer_settings(config))) {
  if (network.spec.masks_actions && network.atoms() == 1 && network.form == NetworkForm::kState) {
    mask_margin_ = config.mask_margin;
  }
}

std::unique_ptr<UpdateQueue> QTrainer::make_update_queue(const Config& config,
                                                         const QNetwork& target) {
  return trainer_->make_update_queue({.spec = network_.spec,
                                      .batch_size = config.batch_size,
                                      .form = network_.form,
                                      .dueling = network_.dueling,
                                      .support = network_.support,
                                      .double_q = config.double_q,
                                      .loss = config.loss,
                                      .mask_margin = mask_margin_},
                                     *target.device);
}

std::span<const float> QTrainer::predict(Observations observations, std::span<const int> actions) {
  if (network_.form == NetworkForm::kStateAction) {
    return trainer_->forward(inputs_(network_.spec, observations, actions));
  }
  actions_.assign(actions.begin(), actions.end());
  observations_ = observations;
  predicted_ = action_predictions(network_, trainer_->forward(observations), all_predictions_);
  const size_t atoms = network_.atoms();
  predictions_.resize(actions.size() * atoms);
  for (size_t i = 0; i < actions.size(); ++i) {
    const size_t first = (i * network_.actions() + actions[i]) * atoms;
    for (size_t atom = 0; atom < atoms; ++atom)
      predictions_[i * atoms + atom] = predicted_[first + atom];
  }
  return predictions_;
}

void QTrainer::backward(std::span<const float> slopes) {
  if (network_.form == NetworkForm::kStateAction) return trainer_->backward(slopes);
  const size_t atoms = network_.atoms();
  const size_t head_size = network_.architecture.output_count();
  const int actions = network_.actions();
  output_gradients_.assign(actions_.size() * head_size, 0);
  for (size_t i = 0; i < actions_.size(); ++i) {
    const auto head = std::span(output_gradients_).subspan(i * head_size, head_size);
    head_gradient(slopes.subspan(i * atoms, atoms), actions_[i], actions, network_.dueling, head);
    if (!mask_margin_) continue;
    const uint8_t* frame = observations_[(i + 1) * network_.spec.history - 1];
    add_mask_gradient(predicted_.subspan(i * actions, actions), mask_of(network_.spec, frame),
                      *mask_margin_, 1 / static_cast<float>(actions_.size()), network_.dueling,
                      head);
  }
  trainer_->backward(output_gradients_);
}

}  // namespace qrush
