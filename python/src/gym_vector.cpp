

#include "base/random.h"
#include "base/text.h"
#include "gym_bridge.h"

namespace qrush {
namespace {

/// A gymnasium.vector.VectorEnv in any of its autoreset modes. It lives under the GIL.
class GymVector {
 public:
  GymVector(GymBridge& bridge, uint64_t seed)
      : bridge_(bridge),
        env_(bridge.source.attr("envs").attr("vector")),
        size_(nb::cast<size_t>(env_.attr("num_envs"))),
        seed_(seed) {
    const nb::str mode(bridge.source.attr("envs").attr("autoreset_mode")());
    const std::string_view name = mode.c_str();
    mode_ = name == "NextStep" ? kNextStep : name == "SameStep" ? kSameStep : kDisabled;
  }

  size_t size() const { return size_; }

  void reset(std::span<EnvSlot> slots) {
    for (EnvSlot& slot : slots) {
      slot.stepped = false;
      slot.restarted = true;
    }
    show_first_frames(env_.attr("reset")(nb::arg("seed") = gym_seed(seed_)), slots);
  }

  void step(std::span<EnvSlot> slots) {
    nb::list chosen;
    for (const EnvSlot& slot : slots) chosen.append(slot.action);
    const nb::object actions = bridge_.actions[chosen];
    const auto [observations, rewards, terminated, truncated, info] =
        unpack<5>(env_.attr("step")(actions));

    bridge_.encode(observations, size_);
    bool any_restart = false;
    for (size_t i = 0; i < size_; ++i) {
      EnvSlot& slot = slots[i];
      // In the next-step mode, the step after an episode's last ignores its action and resets.
      slot.stepped = !(mode_ == kNextStep && slot.stepped && slot.result.episode_over());
      slot.result = step_result(rewards, terminated, truncated, i, size_);
      slot.restarted = mode_ == kNextStep ? !slot.stepped : slot.result.episode_over();
      any_restart = any_restart || slot.restarted;

      const bool is_first = slot.restarted && mode_ != kDisabled;
      bridge_.write_frame(i, mask_of(info, i), !is_first && slot.result.episode_over(),
                          (is_first ? slot.first_frame : slot.next_frame).frame());
    }
    if (any_restart && mode_ == kSameStep) show_final_frames(info, slots);
    if (any_restart && mode_ == kDisabled) reset_ended(slots);
  }

 private:
  enum Mode { kNextStep, kSameStep, kDisabled };

  void show_first_frames(const nb::object& reset_result, std::span<EnvSlot> slots) {
    const auto [observations, info] = unpack<2>(reset_result);
    bridge_.encode(observations, size_);
    for (size_t i = 0; i < size_; ++i) {
      if (slots[i].restarted)
        bridge_.write_frame(i, mask_of(info, i), false, slots[i].first_frame.frame());
    }
  }

  void show_final_frames(nb::handle info, std::span<EnvSlot> slots) {
    const nb::object final_observations = info["final_obs"];
    const nb::object final_info = info.attr("get")("final_info");
    for (size_t i = 0; i < size_; ++i) {
      if (!slots[i].restarted) continue;
      bridge_.encode(nb::object(final_observations[i]));
      bridge_.write_frame(0, mask_of(final_info, i), true, slots[i].next_frame.frame());
    }
  }

  void reset_ended(std::span<EnvSlot> slots) {
    nb::list ended;
    for (const EnvSlot& slot : slots) ended.append(slot.restarted);
    nb::dict options;
    options["reset_mask"] = nb::module_::import_("numpy").attr("array")(ended);
    show_first_frames(env_.attr("reset")(nb::arg("options") = options), slots);
  }

  // Beside each key, an info has one with an underscore that says which environments gave it.
  nb::object mask_of(nb::handle info, size_t env) const {
    nb::object masks = bridge_.mask_in(info);
    if (masks.is_none()) return masks;
    const nb::object given = info.attr("get")("_action_mask");
    if (!given.is_none() && !nb::bool_(nb::object(given[env]))) return nb::none();
    return masks[env];
  }

  GymBridge& bridge_;
  nb::object env_;
  size_t size_;
  uint64_t seed_;
  Mode mode_;
};

class GymVectorGroup final : public EnvGroup {
 public:
  GymVectorGroup(std::shared_ptr<GymBridge> bridge, uint64_t seed) : bridge_(std::move(bridge)) {
    in_python(bridge_->interrupted,
              [&] { vector_ = share_without_gil<GymVector>(*bridge_, seed); });
  }

  const EnvSpec& spec() const override { return bridge_->spec; }
  int size() const override { return static_cast<int>(vector_->size()); }

  void reset(std::span<EnvSlot> slots) override {
    in_python(bridge_->interrupted, [&] { vector_->reset(slots); });
  }

  // All step at once, and the results of later ranges wait in their slots.
  void step(std::span<EnvSlot> slots, int first, int /*last*/) override {
    if (first == 0) in_python(bridge_->interrupted, [&] { vector_->step(slots); });
  }

  bool persistent() const override { return false; }
  void persist(Archive& /*archive*/) override {}

 private:
  std::shared_ptr<GymBridge> bridge_;
  std::shared_ptr<GymVector> vector_;
};

}  // namespace

std::unique_ptr<EnvGroup> make_vector_group(std::shared_ptr<GymBridge> bridge,
                                            const Config& config) {
  auto group =
      std::make_unique<GymVectorGroup>(std::move(bridge), Random(config.seed, Stream::kEnv).bits());
  if (group->size() == config.num_envs) return group;
  throw UsageError(formatted("num_envs is {}, but the VectorEnv holds {} environments",
                             config.num_envs, group->size()));
}

}  // namespace qrush
