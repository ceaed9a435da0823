#include "agent/explorer.h"

#include <algorithm>

#include "agent/schedules.h"
#include "math/exploration.h"

namespace qrush {
namespace {

constexpr double kRewardChangesToLearnFrom = 200;
constexpr double kLeastEpsilonUnguided = 0.3;
constexpr int kCountBits = 18;

// FNV-1a, which unlike std::hash is the same in every build.
uint32_t place_of(std::span<const uint8_t> frame) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const uint8_t byte : frame) hash = (hash ^ byte) * 0x100000001b3;
  return static_cast<uint32_t>(hash * 0x9e3779b97f4a7c15 >> (64 - kCountBits));
}

}  // namespace

Explorer::Explorer(const Config& config, const EnvSpec& spec, int envs, Replay& replay,
                   Random& random)
    : config_(config), actions_(spec.action_count()), random_(random), lanes_(envs) {
  if (config.algorithm == Algorithm::kPqn) return;  // It stores at times that depend on pauses.
  longest_hold_steps_ = config.random_hold_max;
  if (config.novelty_bonus > 0) {
    counts_.resize(size_t{1} << kCountBits);
    places_.resize(replay.capacity());
  }
  if (is_on()) replay.add_listener(*this);
}

double Explorer::need() const {
  return std::max(1 - static_cast<double>(reward_changes_) / kRewardChangesToLearnFrom, 0.0);
}

std::optional<int> Explorer::random_action(int env, double epsilon, ActionMask allowed) {
  Lane& lane = lanes_[env];
  if (lane.steps_to_hold > 0 && is_allowed(allowed, lane.held_action)) {
    --lane.steps_to_hold;
    return lane.held_action;
  }
  lane.steps_to_hold = 0;
  if (is_on()) {
    const double least = std::min(kLeastEpsilonUnguided, config_.epsilon_start);
    epsilon = std::max(epsilon, least / static_cast<double>(1 + reward_changes_));
  }
  if (!random_.chance(epsilon)) return std::nullopt;
  lane.held_action = qrush::random_action(random_, actions_, allowed);
  if (longest_hold_steps_ > 1 && random_.chance(need())) {
    const double steps = std::min<double>(1 / (1 - random_.uniform()), longest_hold_steps_);
    lane.steps_to_hold = static_cast<int>(steps) - 1;
  }
  return lane.held_action;
}

void Explorer::frame_added(std::span<const uint8_t> frame) {
  if (counts_.empty() || need() == 0) return;
  newest_place_ = place_of(frame);
  excess_of_repeats_ += counts_[newest_place_]++ > 0 ? 1 : -1;
}

void Explorer::transition_added(int64_t number, int lane, float reward, bool terminal) {
  float& last = lanes_[lane].last_reward;
  // After a terminal every reward is zero, which may be a change too.
  if ((reward != last && !std::isnan(last)) || (terminal && reward != 0)) ++reward_changes_;
  last = terminal ? NAN : reward;
  if (!places_.empty()) places_[number % places_.size()] = newest_place_;
}

void Explorer::add_novelty(Batch& batch, int64_t step) const {
  if (counts_.empty() || excess_of_repeats_ < 0) return;
  // Once there is something to learn, it goes with ε, and leaves a Q of the true rewards.
  if (reward_changes_ == 0) step = 0;
  const double bonus = linear_schedule(config_.novelty_bonus * need(), 0, step,
                                       config_.epsilon_decay_starts + config_.epsilon_decay_steps);
  if (bonus == 0) return;
  for (Batch::Sample& sample : batch.samples) {
    if (sample.discount == 0) continue;
    const uint32_t count = counts_[places_[sample.last_transition % places_.size()]];
    sample.reward += static_cast<float>(bonus / std::sqrt(std::max(count, 1U)));
  }
}

void Explorer::persist(Sections& sections) {
  if (!is_on()) return;
  sections.required("explorer", 1, [&](Archive& archive, int) {
    archive(reward_changes_, excess_of_repeats_);
    for (Lane& lane : lanes_) {
      archive(lane.held_action, lane.steps_to_hold, lane.last_reward);
      Archive::require(lane.held_action >= 0 && lane.held_action < actions_, "held action");
    }
    archive.bytes(std::as_writable_bytes(std::span(counts_)));
    archive.bytes(std::as_writable_bytes(std::span(places_)));
    Archive::require(
        std::ranges::all_of(places_, [&](uint32_t place) { return place < counts_.size(); }),
        "place of a count");
  });
}

}  // namespace qrush
