#include "agent/q_learner.h"

#include "agent/schedules.h"
#include "agent/setup.h"
#include "base/arithmetic.h"

namespace qrush {
namespace {

// Bounds how long experience waits to enter the replay, and how long a request to stop waits.
constexpr int kMaxRoundSteps = 64;
constexpr int64_t kMinMultiplyAddsToOverlap = 1'500'000;

}  // namespace

QLearner::QLearner(Config config, EnvGroup& envs, ThreadPool& pool, const Device& device)
    : config_(std::move(config)),
      pool_(pool),
      replay_(replay_options(config_, envs, config_.replay_capacity), pool),
      online_(config_, envs.spec(), device),
      target_(config_, envs.spec(), device),
      rollout_(config_, envs, kMaxRoundSteps + envs.size()),
      worth_overlapping_(online_.architecture.multiply_adds() * config_.batch_size >=
                         kMinMultiplyAddsToOverlap) {
  if (config_.prioritized && config_.algorithm == Algorithm::kFittedQ) {
    throw UsageError("prioritized does not go with fitted-q, which fits every transition");
  }
  online_.device->set_weights(
      online_.architecture.initial_weights(config_, Random(config_.seed, Stream::kWeights)));
  target_.follow(online_, 1);
  batch_.names_frames = queue_ != nullptr;
}

double QLearner::epsilon() const { return epsilon_at(config_, steps()); }

int64_t QLearner::round_end() const {
  const int64_t next_training = round_up(round_start_ + 1, config_.train_every);
  return round_up(std::min(next_training, round_start_ + kMaxRoundSteps), rollout_.size());
}

int64_t QLearner::trainings_due(int64_t end) const {
  return times_due(config_.train_every, std::max(round_start_, config_.learning_starts), end);
}

void QLearner::refresh_online_noise() {
  if (!config_.noisy || std::exchange(online_noise_number_, noise_number()) == noise_number())
    return;
  online_.device->draw_noise(Random(config_.seed, Stream::kNoise, noise_number()));
}

void QLearner::refresh_target_noise() {
  if (!config_.noisy) return;
  target_.network().device->draw_noise(Random(config_.seed, Stream::kNoise, noise_number() + 1));
}

void QLearner::record_update(float loss, std::span<const float> errors) {
  require_finite_loss(loss, steps());
  replay_.report_errors(errors);
  rollout_.log().add_loss(loss);
}

void QLearner::queue_update(const std::function<void()>& meanwhile) {
  ++updates_;
  queue_->push(batch_, learning_rate_at(config_, round_end()), meanwhile);
  // The next draw goes by this update's errors.
  if (config_.prioritized || queue_->full()) finish_updates();
}

void QLearner::finish_updates() {
  if (!queue_) return;
  queue_->finish(
      [this](float loss, std::span<const float> errors) { record_update(loss, errors); });
}

void QLearner::persist(Archive& archive) {
  finish_updates();
  archive(round_start_, updates_, target_copies_, exploration_, sampler_, rollout_, online_,
          target_, trainer_, replay_);
  Archive::require(is_sound_count(round_start_) && is_sound_count(updates_) &&
                       is_sound_count(target_copies_) && round_start_ <= steps() &&
                       steps() < round_end(),
                   "step count");
  if (queue_ && archive.loading()) queue_->forget_frames();
}

}  // namespace qrush
