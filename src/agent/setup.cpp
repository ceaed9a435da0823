#include "agent/setup.h"

#include <cmath>

#include "agent/footprint.h"
#include "base/text.h"

namespace qrush {
namespace {

Bootstrap bootstrap_of(const Config& config) {
  if (config.algorithm == Algorithm::kPqn) return Bootstrap::kNone;
  if (config.munchausen) return Bootstrap::kMunchausen;
  return config.double_q ? Bootstrap::kDouble : Bootstrap::kGreedy;
}

bool worth_remembering(const Config& config, const UpdateRule& rule) {
  // A distribution, or very many actions, would take more memory than the transition itself.
  constexpr int kMaxActions = 32;
  constexpr double kMinDrawsPerTransition = 0.05;
  if (config.algorithm == Algorithm::kPqn || config.algorithm == Algorithm::kA3c) return false;
  if (config.noisy || !std::holds_alternative<ScalarObjective>(rule.objective) ||
      rule.spec.action_count() > kMaxActions) {
    return false;
  }
  if (config.algorithm == Algorithm::kFittedQ || config.target_update_every == 0) return true;
  const double draws_per_step = static_cast<double>(config.batch_size) * config.updates_per_train /
                                static_cast<double>(config.train_every);
  const auto frozen_steps = std::max(config.target_update_every, config.train_every);
  return draws_per_step * static_cast<double>(frozen_steps) >=
         kMinDrawsPerTransition * static_cast<double>(config.replay_capacity);
}

// Its place in an epoch's order, its return, and its remembered values with their stamp.
size_t learning_bytes_per_transition(const Config& config, const EnvSpec& spec) {
  const size_t in_epochs =
      config.algorithm == Algorithm::kDqn ? 0 : sizeof(int64_t) + sizeof(float);
  if (update_rule(config, spec).transitions_to_remember == 0) return in_epochs;
  return in_epochs + 2 * sizeof(int64_t) + spec.action_count() * sizeof(float);
}

int64_t replay_capacity(const Config& config, int64_t envs) {
  if (config.algorithm == Algorithm::kA3c) return envs * config.n_step;
  return config.algorithm == Algorithm::kPqn ? envs * config.rollout_steps : config.replay_capacity;
}

}  // namespace

UpdateRule update_rule(const Config& config, const EnvSpec& spec) {
  UpdateRule rule{.spec = spec,
                  .form = config.network_form,
                  .objective = make_objective(config),
                  .loss = {bootstrap_of(config),
                           {static_cast<float>(config.munchausen_weight),
                            static_cast<float>(config.munchausen_temperature)}},
                  .batch_size = config.batch_size,
                  .draws_by_errors = config.prioritized};
  if (config.mask_margin && spec.masks_actions && rule.form == NetworkForm::kState &&
      std::holds_alternative<ScalarObjective>(rule.objective)) {
    rule.loss.lowers_masked_actions = true;
    rule.loss.mask_margin = static_cast<float>(*config.mask_margin);
  }
  if (!config.dataset.empty()) {
    rule.loss.conservative_weight = static_cast<float>(config.conservative_weight);
  }
  if (worth_remembering(config, rule)) rule.transitions_to_remember = config.replay_capacity;
  return rule;
}

OptimizerSettings optimizer_settings(const Config& config) {
  const bool adam = config.optimizer != Optimizer::kRmsProp;
  return {.optimizer = config.optimizer,
          .epsilon = adam ? config.adam_epsilon : config.rmsprop_epsilon,
          .clip = config.gradient_clip,
          .max_gradient_norm = config.max_gradient_norm,
          .input_gain = config.input_gain};
}

ReplayOptions replay_options(const Config& config, const EnvGroup& envs,
                             const Architecture& architecture) {
  const EnvSpec& spec = envs.spec();
  const int n_step = config.algorithm == Algorithm::kPqn ? 1 : config.n_step;
  return {.capacity = replay_capacity(config, envs.size()),
          .lanes = envs.size(),
          .action_count = spec.action_count(),
          .frame_bytes = FrameBuffer::size_bytes(spec),
          .history = spec.history,
          .padding = spec.padding,
          .n_step = n_step,
          .n_step_max = config.n_step_max.value_or(n_step),
          .backups_per_reward = config.backups_per_reward,
          .gamma = config.gamma,
          .sequence_steps = config.sequence_steps,
          .priority_exponent =
              config.prioritized ? std::optional(config.priority_exponent) : std::nullopt,
          .reserved_bytes_per_transition = learning_bytes_per_transition(config, spec),
          .reserved_bytes = require_working_memory(config, spec, envs.size(), architecture)};
}

void require_finite_loss(float loss, int64_t step) {
  if (std::isfinite(loss)) return;
  throw Error(formatted(
      "the loss at step {} is not finite; a lower learning_rate or reward_scale may help", step));
}

}  // namespace qrush
