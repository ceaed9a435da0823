#include "agent/q_network.h"

#include <algorithm>
#include <cstring>

#include "agent/rollout.h"
#include "math/dueling.h"
#include "math/losses.h"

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

Architecture q_architecture(const Config& config, const EnvSpec& spec) {
  const bool image = spec.kind == EnvSpec::Kind::kImage;
  if (config.network_form == NetworkForm::kStateAction) {
    if (image) throw UsageError("the state-action network takes state vectors, not images");
    if (config.dueling) throw UsageError("dueling needs a network with an output for each action");
    const Input input{.frame = {spec.channels * spec.history + spec.action_count()}};
    return {input, {}, config.hidden, config.atoms};
  }
  const Input input{image, spec.history, {spec.channels, spec.height, spec.width}};
  const int outputs = (spec.action_count() + (config.dueling ? 1 : 0)) * config.atoms;
  return {input, image ? config.convolutions : std::vector<Convolution>(), config.hidden, outputs};
}

QNetwork::QNetwork(const Config& config, EnvSpec env_spec, ThreadPool& pool)
    : spec(std::move(env_spec)),
      form(config.network_form),
      dueling(config.dueling),
      support{static_cast<float>(config.value_min), static_cast<float>(config.value_max),
              config.atoms},
      architecture(q_architecture(config, spec)),
      device(make_cpu_network(architecture, pool,
                              config.noisy ? std::optional(config.noise_scale) : std::nullopt)) {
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
    : network_(network),
      trainer_(network.device->make_trainer({.optimizer = config.optimizer,
                                             .epsilon = config.optimizer == Optimizer::kAdam
                                                            ? config.adam_epsilon
                                                            : config.rmsprop_epsilon,
                                             .clip = config.gradient_clip,
                                             .max_gradient_norm = config.max_gradient_norm,
                                             .input_gain = config.input_gain})),
      mask_margin_(config.mask_margin) {}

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
  output_gradients_.assign(actions_.size() * head_size, 0);
  for (size_t i = 0; i < actions_.size(); ++i) {
    const auto head = std::span(output_gradients_).subspan(i * head_size, head_size);
    const auto own = slopes.subspan(i * atoms, atoms);
    if (network_.dueling) {
      dueling_gradient(own, actions_[i], network_.actions(), head);
    } else {
      std::ranges::copy(own, &head[actions_[i] * atoms]);
    }
  }
  if (mask_margin_ && network_.spec.masks_actions && atoms == 1) add_mask_gradients();
  trainer_->backward(output_gradients_);
}

// A masked action is never taken, so nothing else keeps its output from being the largest.
void QTrainer::add_mask_gradients() {
  const size_t actions = network_.actions();
  const size_t head_size = network_.architecture.output_count();
  const float weight = 1 / static_cast<float>(actions_.size());
  for (size_t i = 0; i < actions_.size(); ++i) {
    const ActionMask allowed =
        mask_of(network_.spec, observations_[(i + 1) * network_.spec.history - 1]);
    const std::span<const float> q = predicted_.subspan(i * actions, actions);
    const float ceiling = q[greedy_action(q, allowed)] - static_cast<float>(*mask_margin_);
    for (size_t action = 0; action < actions; ++action) {
      if (allowed[action] != 0 || q[action] <= ceiling) continue;
      const float slope = weight * huber_loss(q[action], ceiling).slope;
      const auto head = std::span(output_gradients_).subspan(i * head_size, head_size);
      head[action] += slope;
      if (!network_.dueling) continue;
      for (float& advantage : head.first(actions)) advantage -= slope / static_cast<float>(actions);
      head[actions] += slope;
    }
  }
}

}  // namespace qrush
