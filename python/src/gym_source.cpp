#include "gym_source.h"

#include <nanobind/stl/string.h>

#include "game_score.h"
#include "gym_bridge.h"
#include "qrush/picture.h"

namespace qrush {
namespace {

/// A gymnasium.Env, borrowed from its source.
class GymEnv final : public Env, public Drawable {
 public:
  GymEnv(std::shared_ptr<GymBridge> bridge, uint64_t seed)
      : bridge_(std::move(bridge)), seed_(seed) {
    in_python(bridge_->interrupted, [&] { loan_ = share_without_gil<Loan>(*bridge_); });
  }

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
    explicit Loan(const GymBridge& bridge)
        : idle(bridge.source.attr("envs").attr("idle")),
          env(bridge.source.attr("envs").attr("borrow")()),
          step(env.attr("step")),
          actions(bridge.source.attr("single_actions")),
          read_mask(bridge.source.attr("mask_reader")(env)),
          read_tally(bridge.source.attr("tally_reader")(env)) {}
    ~Loan() { PyList_Append(idle.ptr(), env.ptr()); }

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

// A policy of a native environment has other names for its actions, and may stack frames itself.
// The environment then shows single frames, or stacks of its own.
void adopt_spec(EnvSpec& own, const EnvSpec& trained_on) {
  EnvSpec stacked = trained_on;
  stacked.history = 1;
  if (own.channels != trained_on.channels) stacked.channels *= trained_on.history;
  stacked.padding = own.padding;
  stacked.masks_actions = own.masks_actions;
  if (own.action_count() == stacked.action_count()) own.action_names = stacked.action_names;
  try {
    require_same_spec(stacked, own);
  } catch (const Error& error) {
    throw UsageError(error.what());
  }
  own = trained_on;
}

}  // namespace

EnvSource gym_source(nb::handle source, std::atomic<bool>* interrupted, const Policy* policy) {
  const auto bridge = share_without_gil<GymBridge>(source, interrupted);
  if (policy != nullptr) adopt_spec(bridge->spec, policy->spec());
  const nb::object spaces = source.attr("spaces");
  const nb::object envs = source.attr("envs");
  const EnvFactory single = [bridge](uint64_t seed) {
    return std::make_unique<GymEnv>(bridge, seed);
  };

  EnvSource result{.first_action_number = nb::cast<int>(spaces.attr("first_action_number")),
                   .concurrent_games = 1,
                   .profile = {bridge->spec, nb::cast<bool>(spaces.attr("discrete")),
                               nb::cast<double>(source.attr("input_gain"))},
                   .spaces_json = nb::cast<std::string>(spaces.attr("to_json")())};
  if (policy != nullptr || !envs.attr("make").is_none()) result.single = single;
  if (!envs.attr("vector").is_none()) {
    result.group = [bridge](const Config& config) { return make_vector_group(bridge, config); };
  } else {
    // Environments may hold things that belong to one thread, such as a graphics context.
    result.group = [single, alone = std::make_shared<ThreadPool>(1)](const Config& config) {
      return make_env_group(single, config.num_envs, config.seed, *alone);
    };
  }
  return result;
}

}  // namespace qrush
