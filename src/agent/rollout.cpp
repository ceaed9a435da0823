#include "agent/rollout.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "agent/schedules.h"
#include "base/text.h"

namespace qrush {

Rollout::Rollout(const Config& config, EnvGroup& envs, int round_steps)
    : config_(config),
      envs_(envs),
      spec_(envs.spec()),
      frame_bytes_(FrameBuffer::size_bytes(spec_)),
      slots_(size(), EnvSlot(spec_)),
      log_(size(), round_steps),
      stacks_(size(), FrameStack(spec_, frame_bytes_)) {
  events_.reserve(2 * round_steps + size());
  event_frames_.reserve(events_.capacity() * frame_bytes_);
  if (config.record_play) play_.emplace(spec_, size());
  envs_.reset(slots_);
  for (int env = 0; env < size(); ++env) begin_episode(env);
}

Observations Rollout::observations(std::span<const int> envs) {
  observations_.clear();
  for (const int env : envs) stacks_[env].list(observations_);
  return observations_;
}

ActionMask Rollout::allowed_actions(int env) const { return mask_of(spec_, stacks_[env].newest()); }

void Rollout::step(int64_t step_limit) {
  const int first = next_env_;
  const int last = first + static_cast<int>(std::min<int64_t>(size() - first, step_limit - steps_));
  try {
    envs_.step(slots_, first, last);
    for (int env = first; env < last; ++env) {
      if (slots_[env].stepped) record_step(env);
      if (slots_[env].restarted) begin_episode(env);
    }
  } catch (...) {
    if (envs_.persistent()) throw;
    throw EnvFailure{std::current_exception(), log_.ended()};
  }
  next_env_ = last % size();
}

void Rollout::begin_episode(int env) {
  require_finite(slots_[env].first_frame, env, steps_);
  if (slots_[env].drops_game) log_.begin_game(env);
  record({.env = env, .begins_episode = true}, slots_[env].first_frame);
  stacks_[env].begin_episode(slots_[env].first_frame.bytes());
  if (play_) play_->begin_episode(env, slots_[env].first_frame.bytes());
}

void Rollout::record_step(int env) {
  const EnvSlot& slot = slots_[env];
  const StepResult& result = slot.result;
  const double score = result.score.value_or(result.reward);
  const float reward = learning_reward(result);
  if (!std::isfinite(result.reward) || !std::isfinite(score) || !std::isfinite(reward)) {
    throw Error(formatted("the reward at step {} is not finite in single precision: {}{}",
                          steps_ + 1, std::isfinite(score) ? result.reward : score, place_of(env)));
  }
  require_finite(slot.next_frame, env, steps_ + 1);
  ++steps_;
  record({env, false, slot.action, reward, result.terminated}, slot.next_frame);
  stacks_[env].push(slot.next_frame.bytes());
  if (play_) play_->add(env, slot.action, result, slot.next_frame.bytes());

  log_.add_step(env, score);
  if (!result.episode_over()) return;
  episode_ended_ = true;
  if (!result.game_continues) log_.end_game(env, steps_, epsilon_at(config_, steps_));
}

float Rollout::learning_reward(const StepResult& result) const {
  if (result.terminated && config_.terminal_reward) {
    return static_cast<float>(*config_.terminal_reward);
  }
  const double scaled = result.reward * config_.reward_scale;
  return static_cast<float>(config_.clip_rewards ? std::clamp(scaled, -1.0, 1.0) : scaled);
}

std::string Rollout::place_of(int env) const {
  const std::string name = envs_.name_of(env);
  return name.empty() ? "" : ", in " + name;
}

void Rollout::require_finite(const FrameBuffer& frame, int env, int64_t step) const {
  const auto values = floats_of(spec_, frame.bytes());
  if (std::ranges::all_of(values, [](float value) { return std::isfinite(value); })) return;
  throw Error(formatted("the observation at step {} is not finite{}", step, place_of(env)));
}

void Rollout::record(const Event& event, const FrameBuffer& frame) {
  const std::span<const uint8_t> bytes = frame.bytes();
  events_.push_back(event);
  event_frames_.insert(event_frames_.end(), bytes.begin(), bytes.end());
}

bool Rollout::store(Replay& replay) {
  for (size_t i = 0; i < events_.size(); ++i) {
    const Event& event = events_[i];
    const auto frame = std::span(event_frames_).subspan(i * frame_bytes_, frame_bytes_);
    if (event.begins_episode) {
      replay.begin_episode(event.env, frame);
    } else {
      replay.add(event.env, event.action, event.reward, event.terminal, frame);
    }
  }
  events_.clear();
  event_frames_.clear();
  return std::exchange(episode_ended_, false);
}

void Rollout::persist(Archive& archive) {
  const auto below = [](int value, int limit) { return value >= 0 && value < limit; };
  archive(steps_, next_env_, log_, events_, event_frames_, episode_ended_);
  if (play_) archive(*play_);
  Archive::require(below(next_env_, size()), "environment number");
  Archive::require(event_frames_.size() == events_.size() * frame_bytes_, "frame count");
  for (const Event& event : events_) {
    Archive::require(below(event.env, size()) && below(event.action, spec_.action_count()), "step");
  }

  if (!envs_.persistent()) {
    if (!archive.loading()) return;
    // The episodes that the constructor began stand in for those that could not be saved.
    next_env_ = 0;
    for (int env = 0; env < size(); ++env) {
      begin_episode(env);
      log_.begin_game(env);
    }
    return;
  }
  envs_.persist(archive);
  for (FrameStack& stack : stacks_) stack.persist_frames(archive);
  for (int env = 0; env < size(); ++env) {
    stacks_[env].persist_newest(archive);
    archive(slots_[env].action);
    Archive::require(below(slots_[env].action, spec_.action_count()), "environment slot");
  }
}

}  // namespace qrush
