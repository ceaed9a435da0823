// Asynchronous advantage actor-critic. Each worker has an environment, and repeats:
//
//   act      for n steps, draw a from the policy of its copy of the network
//   return   R = r + gamma * r' + ... + gamma^k * V(the last state), or no V after a terminal
//   update   give the shared network the gradient, at the copy, of the sum over those steps of
//            -(R - V(s)) * log p(a | s) + value_weight * (R - V(s))^2 - entropy_weight * entropy
//   copy     copy = shared
//
// The workers act side by side and update in turn. So worker i's gradient is always i updates
// stale, and no result depends on timing.

#include "agent/a3c.h"

#include <numeric>

#include "agent/schedules.h"
#include "agent/setup.h"
#include "math/exploration.h"
#include "nn/networks.h"

namespace qrush {

A3c::A3c(Config config, EnvGroup& envs, ThreadPool& pool, const Device& device)
    : config_(std::move(config)),
      spec_(envs.spec()),
      architecture_(network_architecture(config_, spec_)),
      loss_{static_cast<float>(config_.value_weight), static_cast<float>(config_.entropy_weight)},
      round_steps_(envs.size() * config_.n_step),
      round_(replay_options(config_, envs, architecture_), pool),
      shared_(device(architecture_, {})),
      copy_(device(architecture_, {})),
      acting_(copy_->make_pass()),
      trainer_(shared_->make_trainer_through(*copy_, optimizer_settings(config_))),
      rollout_(config_, envs, round_steps_),
      workers_(envs.size()),
      probabilities_(spec_.action_count()) {
  std::iota(workers_.begin(), workers_.end(), 0);
  shared_->set_weights(
      initial_weights(architecture_, config_, Random(config_.seed, Stream::kWeights)));
  copy_->move_towards(*shared_, 1);
}

std::span<const GameRecord> A3c::advance(int64_t step_limit) {
  rollout_.log().forget_ended();
  const int64_t end = round_start_ + round_steps_;
  step_limit = std::min(step_limit, end);
  while (steps() < step_limit) {
    if (rollout_.needs_actions()) choose_actions();
    rollout_.step(step_limit);
  }
  if (steps() == end) {
    rollout_.store(round_);
    scaling_.refit(updates_ > 0);
    for (const int worker : workers_) update(worker);
    copy_->move_towards(*shared_, 1);
    round_start_ = end;
  }
  return rollout_.log().ended();
}

void A3c::choose_actions() {
  const std::span<const float> heads = acting_->forward(rollout_.observations(workers_));
  const size_t head_size = architecture_.output_count();
  for (const int worker : workers_) {
    const ActionMask allowed = rollout_.allowed_actions(worker);
    policy_probabilities(heads.subspan(worker * head_size, head_size), allowed, probabilities_);
    rollout_.set_action(worker, drawn_action(exploration_, probabilities_, allowed));
    rollout_.log().add_max_q(worker, std::ranges::max(probabilities_));
  }
}

void A3c::update(int worker) {
  round_.list_lane(worker, transitions_);
  if (transitions_.empty()) return;  // Its environment spent the round on restarting.
  round_.gather(transitions_, batch_);

  const std::span<const float> heads = predict();
  const auto row = [size = architecture_.output_count()](auto all, size_t state) {
    return all.subspan(state * size, size);
  };
  slopes_.assign(heads.size(), 0);
  float loss = 0;
  for (int t = 0; t < batch_.size(); ++t) {
    const Batch::Sample& sample = batch_.samples[t];
    const float final_value = row(heads, final_states_[t]).back();
    loss += loss_(row(heads, t), mask_of(spec_, batch_.frame(t)), batch_.actions[t],
                  sample.reward + sample.discount * final_value, row(std::span(slopes_), t));
  }
  require_finite_loss(loss, steps());

  trainer_->backward(slopes_);
  trainer_->apply(learning_rate_at(config_, steps()));
  rollout_.log().add_loss(loss / static_cast<float>(batch_.size()));
  ++updates_;
}

// The heads for each step's state, and then for the few states that their returns end in.
std::span<const float> A3c::predict() {
  observations_ = batch_.observations;
  final_states_.resize(batch_.size());
  for (int t = 0; t < batch_.size(); ++t) {
    if (t == 0 || batch_.samples[t].last_transition != batch_.samples[t - 1].last_transition) {
      const auto frames = batch_.next_observations.begin() + t * spec_.history;
      observations_.insert(observations_.end(), frames, frames + spec_.history);
    }
    final_states_[t] = observations_.size() / spec_.history - 1;
  }
  return trainer_->forward(observations_);
}

void A3c::persist(Sections& sections) {
  sections.members("agent", 1, round_start_, updates_, exploration_);
  sections.members("rollout", 1, rollout_);
  shared_->persist(sections, "online");
  trainer_->persist(sections);
  sections.members("replay", 1, round_);
  scaling_.persist(sections);
  Archive::require(is_sound_count(round_start_) && is_sound_count(updates_) &&
                       round_start_ <= steps() && steps() < round_start_ + round_steps_,
                   "step count");
  if (sections.loading()) copy_->move_towards(*shared_, 1);
}

}  // namespace qrush
