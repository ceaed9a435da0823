#pragma once

#include "game_score.h"
#include "gym_bridge.h"
#include "qrush/picture.h"

namespace qrush {

/// A gymnasium.Env.
class GymEnv final : public Env, public Drawable {
 public:
  /// Borrows one from the source.
  GymEnv(std::shared_ptr<GymBridge> bridge, uint64_t seed)
      : bridge_(std::move(bridge)), seed_(seed) {
    in_python(bridge_->interrupted, [&] {
      const nb::object envs = bridge_->source.attr("envs");
      use(envs.attr("borrow")());
      loan_->idle = envs.attr("idle");
    });
  }

  /// With the GIL held. `env` has its seed already.
  GymEnv(std::shared_ptr<GymBridge> bridge, nb::handle env) : bridge_(std::move(bridge)) {
    use(env);
  }

  /// With the GIL held. Goes on in `env`, which is where the present one is.
  void use(nb::handle env) { loan_ = share_without_gil<Loan>(*bridge_, env); }

  EnvSpec spec() const override { return bridge_->spec; }

  void reset(Frame frame) override {
    in_python(bridge_->interrupted, [&] {
      const bool done_early = loan_->early_reset.is_valid();
      const auto [observation, info] =
          unpack<2>(done_early ? std::exchange(loan_->early_reset, {}) : call_reset());
      if (!done_early && keeps_score()) score_.begin(tally());
      show(observation, info, false, frame);
    });
  }

  StepResult step(int action, Frame frame) override {
    return in_python(bridge_->interrupted, [&] {
      const nb::object chosen = loan_->actions[action];
      const auto [observation, reward, terminated, truncated, info] =
          unpack<5>(loan_->step(chosen));
      StepResult result = step_result(reward, terminated, truncated);
      show(observation, info, result.episode_over(), frame);
      if (keeps_score()) add_score(result);
      return result;
    });
  }

  Picture draw() override {
    return with_usage_errors(bridge_->interrupted, [&] {
      const nb::object pixels = bridge_->source.attr("picture_of")(loan_->env);
      if (pixels.is_none()) return Picture{};
      const NumberArray array(pixels, "the picture");
      Picture picture{static_cast<int>(array.shape()[1]), static_cast<int>(array.shape()[0])};
      array.visit([&](const auto* data) { picture.rgb.assign(data, data + array.size()); });
      return picture;
    });
  }

  double steps_per_second() const override {
    return in_python(bridge_->interrupted,
                     [&] { return nb::cast<double>(bridge_->source.attr("pace_of")(loan_->env)); });
  }

 private:
  struct Loan {
    Loan(const GymBridge& bridge, nb::handle lent)
        : env(nb::borrow(lent)),
          step(env.attr("step")),
          actions(bridge.source.attr("single_actions")),
          read_mask(bridge.source.attr("mask_reader")(env)),
          read_tally(bridge.source.attr("tally_reader")(env)) {}
    ~Loan() {
      if (idle.is_valid()) PyList_Append(idle.ptr(), env.ptr());
    }

    /// The list that it goes back to, if any.
    nb::object idle;
    nb::object env;
    nb::object step;
    nb::object actions;
    /// None where the environment has no `action_masks` and no statistics wrapper, respectively.
    nb::object read_mask;
    nb::object read_tally;
    /// What `reset` returned, if `add_score` had to call it.
    nb::object early_reset;
  };

  nb::object call_reset() {
    const nb::object reset = loan_->env.attr("reset");
    const std::optional<uint64_t> seed = std::exchange(seed_, {});
    return seed ? reset(nb::arg("seed") = gym_seed(*seed)) : reset();
  }

  void show(nb::handle observation, nb::handle info, bool last, Frame frame) {
    const MaskReader& masks = bridge_->masks;
    const nb::object asked = loan_->read_mask.is_none() ? nb::none() : loan_->read_mask(last);
    bridge_->encode(observation);
    bridge_->write_frame(0, {masks.in_info(info), masks.in_observation(observation), asked}, last,
                         frame);
  }

  bool keeps_score() const { return !loan_->read_tally.is_none(); }
  Tally tally() const { return Tally(loan_->read_tally()); }

  void add_score(StepResult& result) {
    score_.count(result);
    if (score_.settle(result, tally()) || !result.episode_over()) return;
    loan_->early_reset = call_reset();
    score_.settle_after_reset(result, tally());
  }

  std::shared_ptr<GymBridge> bridge_;
  std::shared_ptr<Loan> loan_;
  GameScore score_;
  /// Until the first reset has used it.
  std::optional<uint64_t> seed_;
};

}  // namespace qrush
