#pragma once

#include <optional>
#include <span>
#include <vector>

#include "agent/game_log.h"
#include "env/env_group.h"
#include "env/frame_stack.h"
#include "replay/play_log.h"
#include "replay/replay.h"

namespace qrush {

/// The agent's side of a group of environments: what each shows now, what happened since the
/// replay was last written, and the log of their games. It checks and shapes what they return.
class Rollout {
 public:
  /// `config` and `envs` outlive it. `round_steps` is the most steps between calls of `store`.
  Rollout(const Config& config, EnvGroup& envs, int round_steps);

  int size() const { return envs_.size(); }
  int64_t steps() const { return steps_; }
  GameLog& log() { return log_; }
  const PlayLog* play() const { return play_ ? &*play_ : nullptr; }

  /// The present observations of these environments, valid until the next call.
  Observations observations(std::span<const int> envs);
  ActionMask allowed_actions(int env) const;

  /// False if the last `step` reached its limit before every environment had taken its action.
  bool needs_actions() const { return next_env_ == 0; }
  void set_action(int env, int action) { slots_[env].action = action; }

  /// Steps each environment once, but takes no more than `step_limit` steps in the whole run.
  void step(int64_t step_limit);

  float learning_reward(const StepResult& result) const;

  /// For an agent that does not play.
  void count_steps_until(int64_t step) { steps_ = step; }

  /// Moves what happened into `replay`, and returns whether an episode ended in it.
  bool store(Replay& replay);

  void persist(Archive& archive);

 private:
  /// The first frame of an episode, or a transition; its frame is in `event_frames_`.
  struct Event {
    int env = 0;
    bool begins_episode = false;
    int action = 0;
    float reward = 0;
    bool terminal = false;

    void persist(Archive& archive) { archive(env, begins_episode, action, reward, terminal); }
  };

  void begin_episode(int env);
  void record_step(int env);
  void record(const Event& event, const FrameBuffer& frame);
  void require_finite(const FrameBuffer& frame, int env, int64_t step) const;
  std::string place_of(int env) const;

  const Config& config_;
  EnvGroup& envs_;
  EnvSpec spec_;
  size_t frame_bytes_;
  std::vector<EnvSlot> slots_;
  GameLog log_;
  std::optional<PlayLog> play_;
  int64_t steps_ = 0;
  int next_env_ = 0;

  std::vector<FrameStack> stacks_;

  std::vector<Event> events_;
  std::vector<uint8_t> event_frames_;
  bool episode_ended_ = false;
  std::vector<const uint8_t*> observations_;
};

}  // namespace qrush
