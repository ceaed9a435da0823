// Conservative Q-learning: DQN that never acts. Put the data set in the replay, and repeat:
//
//   sample   draw a minibatch from it
//   target   y = r + gamma * (1 - terminal) * max Q_target(s', .)
//   update   move Q(s, a) toward y, and lower alpha * (log sum exp Q(s, .) - Q(s, a))
//   copy     now and then, Q_target = Q
//
// Nothing in the data corrects a Q that is too high for an action that was never taken, and the max
// seeks those out. The penalty keeps them down. Its arithmetic is in objective/sample_loss.h.

#include "agent/cql.h"

#include <ranges>

namespace qrush {

void Cql::run_round() {
  act(round_end());
  learner_->finish_update();  // It began as a head start.
  while (update_is_due()) {
    sample();
    target();
    update();
  }
  learner_->report_updates();
  if (!round_has_its_updates()) return;
  copy();
  if (steps() % kUpdatesPerRecord == 0) rollout_.log().end_game(0, steps(), 0);
}

void Cql::take_head_start() {
  if (updates() == 0) rescale();
  Dqn::take_head_start();
}

void Cql::store(const PlayLog& dataset) {
  std::vector<uint8_t> scratch;
  std::vector<FrameId> opening;
  for (int64_t number = 0; number < dataset.size(); ++number) {
    const PlayLog::Step& step = dataset[number];
    if (dataset.begins_episode(number)) {
      opening = {dataset.previous(step.next_frame)};
      while (dataset.previous(opening[0]) != kNoFrame) {
        opening.insert(opening.begin(), dataset.previous(opening[0]));
      }
      replay_.begin_episode(0, dataset.frame(opening[0], scratch));
      for (const FrameId later : opening | std::views::drop(1)) {
        replay_.add_opening_frame(0, dataset.frame(later, scratch));
      }
    }
    const StepResult result{.reward = step.reward, .terminated = step.terminated};
    replay_.add(0, step.action, rollout_.learning_reward(result), step.terminated,
                dataset.frame(step.next_frame, scratch));
  }
}

std::unique_ptr<EnvGroup> idle_env_group(const EnvSpec& spec) {
  struct IdleEnvs final : EnvGroup {
    explicit IdleEnvs(EnvSpec of) : described(std::move(of)) {}

    const EnvSpec& spec() const override { return described; }
    int size() const override { return 1; }
    void reset(std::span<EnvSlot> /*slots*/) override {}
    void step(std::span<EnvSlot> /*slots*/, int /*first*/, int /*last*/) override {}
    bool persistent() const override { return true; }
    void persist(Archive& /*archive*/) override {}

    EnvSpec described;
  };
  return std::make_unique<IdleEnvs>(spec);
}

}  // namespace qrush
