#include "agent/q_learner.h"

#include "agent/schedules.h"
#include "base/arithmetic.h"

namespace qrush {
namespace {

// Bounds how long experience waits to enter the replay, and how long a request to stop waits.
constexpr int kMaxRoundSteps = 64;
constexpr int64_t kMinMultiplyAddsToOverlap = 1'500'000;

ReplayOptions replay_options(const Config& config, const EnvGroup& envs) {
  const EnvSpec& spec = envs.spec();
  return {.capacity = config.replay_capacity,
          .lanes = envs.size(),
          .action_count = spec.action_count(),
          .frame_bytes = FrameBuffer::size_bytes(spec),
          .history = spec.history,
          .padding = spec.padding,
          .n_step = config.n_step,
          .gamma = config.gamma,
          .priority_exponent =
              config.prioritized ? std::optional(config.priority_exponent) : std::nullopt};
}

}  // namespace

QLearner::QLearner(Config config, EnvGroup& envs, ThreadPool& pool)
    : config_(std::move(config)),
      pool_(pool),
      replay_(replay_options(config_, envs), pool),
      online_(config_, envs.spec(), pool),
      target_(config_, envs.spec(), pool),
      rollout_(config_, envs, kMaxRoundSteps + envs.size()),
      worth_overlapping_(online_.architecture.multiply_adds() * config_.batch_size >=
                         kMinMultiplyAddsToOverlap) {
  if (config_.prioritized && config_.algorithm == Algorithm::kFittedQ) {
    throw UsageError("prioritized does not go with fitted-q, which fits every transition");
  }
  online_.device->set_weights(
      online_.architecture.initial_weights(config_, Random(config_.seed, Stream::kWeights)));
  target_.follow(online_, 1);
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

void QLearner::persist(Archive& archive) {
  archive(round_start_, updates_, target_copies_, exploration_, sampler_, rollout_, online_,
          target_, trainer_, replay_);
  constexpr int64_t kMaxCount = int64_t{1} << 62;
  const auto sound = [&](int64_t count) { return count >= 0 && count < kMaxCount; };
  Archive::require(sound(round_start_) && sound(updates_) && sound(target_copies_) &&
                       round_start_ <= steps() && steps() < round_end(),
                   "step count");
}

}  // namespace qrush
