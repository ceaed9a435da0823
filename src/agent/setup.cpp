#include "agent/setup.h"

#include <cmath>

#include "base/text.h"

namespace qrush {
namespace {

void refuse_for_a3c(const Config& config) {
  const std::pair<const char*, bool> settings[] = {
      {"network_form", config.network_form != NetworkForm::kState},
      {"dueling", config.dueling},
      {"atoms", config.atoms > 1},
      {"noisy", config.noisy},
      {"n_step_max", config.n_step_max.has_value()},
      {"double_q", config.double_q},
      {"prioritized", config.prioritized},
      {"mask_margin", config.mask_margin.has_value()},
      {"epsilon_start", config.epsilon_start > 0},
      {"epsilon_end", config.epsilon_end > 0}};
  for (const auto& [key, is_on] : settings) {
    if (!is_on) continue;
    throw UsageError(formatted(
        "{} belongs to Q-learning, and A3C needs it off; the preset a3c sets all that up", key));
  }
}

}  // namespace

Architecture network_architecture(const Config& config, const EnvSpec& spec) {
  const bool a3c = config.algorithm == Algorithm::kA3c;
  if (a3c) refuse_for_a3c(config);
  const bool image = spec.kind == EnvSpec::Kind::kImage;
  if (config.network_form == NetworkForm::kStateAction) {
    if (image) throw UsageError("the state-action network takes state vectors, not images");
    if (config.dueling) throw UsageError("dueling needs a network with an output for each action");
    const Input input{.frame = {spec.channels * spec.history + spec.action_count()}};
    return {input, {}, config.hidden, config.atoms};
  }
  const Input input{image, spec.history, {spec.channels, spec.height, spec.width}};
  const int state_values = config.dueling || a3c ? 1 : 0;
  const int outputs = (spec.action_count() + state_values) * config.atoms;
  return {input, image ? config.convolutions : std::vector<Convolution>(), config.hidden, outputs};
}

OptimizerSettings optimizer_settings(const Config& config) {
  const bool adam = config.optimizer == Optimizer::kAdam;
  return {.optimizer = config.optimizer,
          .epsilon = adam ? config.adam_epsilon : config.rmsprop_epsilon,
          .clip = config.gradient_clip,
          .max_gradient_norm = config.max_gradient_norm,
          .input_gain = config.input_gain};
}

ReplayOptions replay_options(const Config& config, const EnvGroup& envs, int64_t capacity) {
  const EnvSpec& spec = envs.spec();
  return {.capacity = capacity,
          .lanes = envs.size(),
          .action_count = spec.action_count(),
          .frame_bytes = FrameBuffer::size_bytes(spec),
          .history = spec.history,
          .padding = spec.padding,
          .n_step = config.n_step,
          .n_step_max = config.n_step_max.value_or(config.n_step),
          .backups_per_reward = config.backups_per_reward,
          .gamma = config.gamma,
          .priority_exponent =
              config.prioritized ? std::optional(config.priority_exponent) : std::nullopt};
}

void require_finite_loss(float loss, int64_t step) {
  if (std::isfinite(loss)) return;
  throw Error(formatted(
      "the loss at step {} is not finite; a lower learning_rate or reward_scale may help", step));
}

}  // namespace qrush
