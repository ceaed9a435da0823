#include "env/timed_env.h"

#include <utility>

#include "base/text.h"

namespace qrush {

TimedEnv::TimedEnv(EnvSpec spec, int max_steps, uint64_t seed)
    : spec_(std::move(spec)), max_steps_(max_steps), random_(seed) {}

void TimedEnv::reset(Frame frame) {
  steps_ = 0;
  begin(random_);
  observe(frame.values);
}

StepResult TimedEnv::step(int action, Frame frame) {
  if (action < 0 || action >= spec_.action_count()) {
    throw UsageError(formatted("action {} is not in 0 to {}", action, spec_.action_count() - 1));
  }
  StepResult result = advance(action, random_);
  ++steps_;
  result.truncated = !result.terminated && steps_ >= max_steps_;
  observe(frame.values);
  return result;
}

void TimedEnv::persist(Archive& archive) {
  archive(random_, steps_);
  Archive::require(steps_ >= 0 && steps_ <= max_steps_, "episode length");
  persist_state(archive);
}

}  // namespace qrush
