#pragma once

#include <functional>
#include <memory>
#include <utility>

#include "env/env_group.h"

namespace qrush::testing {

/// An environment whose every step is a test's function of its episode's step count (from 1).
/// It shows that count as its first value.
class ScriptedEnv final : public Env {
 public:
  using Script = std::function<StepResult(int step, int action, Frame frame)>;

  ScriptedEnv(EnvSpec spec, Script script) : spec_(std::move(spec)), script_(std::move(script)) {}

  EnvSpec spec() const override { return spec_; }

  void reset(Frame frame) override {
    step_ = 0;
    std::fill(frame.allowed.begin(), frame.allowed.end(), 0);
    if (!frame.allowed.empty()) frame.allowed[0] = 1;
    if (!frame.values.empty()) frame.values[0] = 0;
  }

  StepResult step(int action, Frame frame) override {
    ++step_;
    if (!frame.values.empty()) frame.values[0] = static_cast<float>(step_);
    return script_(step_, action, frame);
  }

  bool persistent() const override { return true; }
  void persist(Archive& archive) override { archive(step_); }

 private:
  EnvSpec spec_;
  Script script_;
  int step_ = 0;
};

inline std::unique_ptr<EnvGroup> scripted_envs(const EnvSpec& spec,
                                               const ScriptedEnv::Script& script, int count,
                                               ThreadPool& pool) {
  return make_env_group([&](uint64_t) { return std::make_unique<ScriptedEnv>(spec, script); },
                        count, 0, pool);
}

}  // namespace qrush::testing
