#include <algorithm>

#include "base/random.h"
#include "base/text.h"
#include "game_score.h"
#include "gym_bridge.h"

namespace qrush {
namespace {

/// A gymnasium.vector.VectorEnv in any of its autoreset modes. It lives under the GIL.
class GymVector {
 public:
  GymVector(GymBridge& bridge, uint64_t seed)
      : bridge_(bridge),
        vector_(bridge.source.attr("envs").attr("vector")),
        env_(vector_.attr("env")),
        read_masks_(vector_.attr("read_masks")),
        read_tallies_(vector_.attr("read_tallies")),
        members_(nb::cast<size_t>(vector_.attr("size"))),
        seed_(seed) {
    const nb::str mode(vector_.attr("autoreset_mode"));
    const std::string_view name = mode.c_str();
    mode_ = name == "NextStep" ? kNextStep : name == "SameStep" ? kSameStep : kDisabled;
  }

  size_t size() const { return members_.size(); }

  void reset(std::span<EnvSlot> slots) {
    for (EnvSlot& slot : slots) {
      slot.stepped = false;
      slot.restarted = true;
    }
    show_first_frames(vector_.attr("reset")(gym_seed(seed_)), slots);
    if (!read_tallies_.is_none()) score_restarts(read_tallies_(nb::none()), slots);
  }

  void step(std::span<EnvSlot> slots) {
    nb::list chosen;
    for (const EnvSlot& slot : slots) chosen.append(slot.action);
    const nb::object actions = bridge_.actions[chosen];
    const auto [observations, rewards, terminated, truncated, infos] =
        unpack<5>(env_.attr("step")(actions));

    for (size_t i = 0; i < size(); ++i) {
      EnvSlot& slot = slots[i];
      // In the next-step mode, the step after an episode's last ignores its action and resets.
      slot.stepped = !members_[i].awaits_reset;
      slot.result = step_result(rewards, terminated, truncated, i, size());
      slot.restarted = mode_ == kNextStep ? !slot.stepped : ended(slot);
      members_[i].awaits_reset = mode_ != kSameStep && ended(slot);
    }
    show_frames(observations, infos, [&](size_t i) {
      return slots[i].restarted && mode_ != kDisabled ? &slots[i].first_frame
                                                      : &slots[i].next_frame;
    });
    nb::object tallies = read_tallies_.is_none() ? nb::none() : score_steps(infos, slots);

    const bool any_restart = std::ranges::any_of(slots, &EnvSlot::restarted);
    if (any_restart && mode_ == kSameStep) show_final_frames(infos, slots);
    if (any_restart && mode_ == kDisabled) {
      reset_ended(slots);
      if (!tallies.is_none()) tallies = read_tallies_(nb::none());
    }
    if (!tallies.is_none()) score_restarts(tallies, slots);
  }

 private:
  enum Mode { kNextStep, kSameStep, kDisabled };

  struct HeldStep {
    int action;
    StepResult result;
  };

  /// What is known of one environment.
  struct Member {
    /// It shows the last observation of an episode.
    bool awaits_reset = false;
    GameScore score;
    /// Its episode has ended, and only the reset will tell whether its game has.
    bool undecided = false;
    /// In the next-step mode, the last step of such an episode is reported with that reset.
    std::optional<HeldStep> held;
  };

  static bool ended(const EnvSlot& slot) { return slot.stepped && slot.result.episode_over(); }

  /// Writes each environment's observation to `buffer_of(index)`, unless that is null.
  template <class BufferOf>
  void show_frames(nb::handle observations, nb::handle infos, const BufferOf& buffer_of) {
    const nb::object asked_masks = ask_for_masks();
    const MaskReader& masks = bridge_.masks;
    bridge_.encode(observations, size());
    for (size_t i = 0; i < size(); ++i) {
      FrameBuffer* const buffer = buffer_of(i);
      if (buffer == nullptr) continue;
      bridge_.write_frame(i,
                          {mask_in(infos, i), masks.in_observations(observations, i, size()),
                           masks.row(asked_masks, i, size())},
                          members_[i].awaits_reset, buffer->frame());
    }
  }

  nb::object ask_for_masks() const {
    if (read_masks_.is_none()) return nb::none();
    nb::list at_end;
    for (const Member& member : members_) at_end.append(member.awaits_reset);
    return read_masks_(at_end);
  }

  void show_first_frames(const nb::object& reset_result, std::span<EnvSlot> slots) {
    const auto [observations, infos] = unpack<2>(reset_result);
    for (Member& member : members_) member.awaits_reset = false;
    show_frames(observations, infos,
                [&](size_t i) { return slots[i].restarted ? &slots[i].first_frame : nullptr; });
  }

  void show_final_frames(nb::handle infos, std::span<EnvSlot> slots) {
    for (size_t i = 0; i < size(); ++i) {
      if (!slots[i].restarted) continue;
      const auto [observation, info] = unpack<2>(vector_.attr("final_step")(infos, i));
      bridge_.encode(observation);
      bridge_.write_frame(0,
                          {bridge_.masks.in_info(info), bridge_.masks.in_observation(observation)},
                          true, slots[i].next_frame.frame());
    }
  }

  void reset_ended(std::span<EnvSlot> slots) {
    nb::list flags;
    for (const EnvSlot& slot : slots) flags.append(slot.restarted);
    show_first_frames(vector_.attr("reset_some")(flags), slots);
  }

  nb::object mask_in(nb::handle infos, size_t env) const {
    const MaskReader& masks = bridge_.masks;
    if (sequence_length(infos) == size()) return masks.in_info(nb::object(infos[env]));
    const nb::object batch = masks.in_info(infos);
    if (batch.is_none()) return nb::none();
    // Beside each key, an info has one with an underscore that says which environments gave it.
    const nb::object given = item_or_none(infos, given_key_);
    if (sequence_length(given) == size() && !nb::bool_(nb::object(given[env]))) return nb::none();
    return masks.row(batch, env, size());
  }

  /// Returns the tallies, or None where no episode ends or begins: asking workers is slow.
  nb::object score_steps(nb::handle infos, std::span<EnvSlot> slots) {
    const auto eventful = [](const EnvSlot& slot) { return slot.restarted || ended(slot); };
    nb::object tallies = std::ranges::any_of(slots, eventful) ? read_tallies_(infos) : nb::none();
    for (size_t i = 0; i < size(); ++i) {
      EnvSlot& slot = slots[i];
      Member& member = members_[i];
      if (slot.stepped) member.score.count(slot.result);
      if (!ended(slot)) continue;
      member.undecided =
          mode_ == kSameStep || !member.score.settle(slot.result, Tally(nb::object(tallies[i])));
      if (member.undecided && mode_ == kNextStep) {
        member.held = {slot.action, slot.result};
        slot.stepped = false;
      }
    }
    return tallies;
  }

  void score_restarts(nb::handle tallies, std::span<EnvSlot> slots) {
    for (size_t i = 0; i < size(); ++i) {
      EnvSlot& slot = slots[i];
      Member& member = members_[i];
      if (!slot.restarted) continue;
      if (const std::optional<HeldStep> held = std::exchange(member.held, {})) {
        slot.stepped = true;
        slot.action = held->action;
        slot.result = held->result;
      }
      const Tally tally{nb::object(tallies[i])};
      if (std::exchange(member.undecided, false)) {
        member.score.settle_after_reset(slot.result, tally);
      } else {
        member.score.begin(tally);
      }
    }
  }

  GymBridge& bridge_;
  /// A qrush._vectors.Vector, and three of its attributes.
  nb::object vector_;
  nb::object env_;
  nb::object read_masks_;
  nb::object read_tallies_;
  nb::str given_key_{"_action_mask"};
  std::vector<Member> members_;
  uint64_t seed_;
  Mode mode_;
};

class GymVectorGroup final : public PythonGroup {
 public:
  GymVectorGroup(std::shared_ptr<GymBridge> bridge, uint64_t seed)
      : PythonGroup(std::move(bridge)) {
    in_python(bridge_->interrupted,
              [&] { vector_ = share_without_gil<GymVector>(*bridge_, seed); });
  }

  int size() const override { return static_cast<int>(vector_->size()); }

  void reset(std::span<EnvSlot> slots) override {
    in_python(bridge_->interrupted, [&] { vector_->reset(slots); });
  }

  // All step at once, and the results of later ranges wait in their slots.
  void step(std::span<EnvSlot> slots, int first, int /*last*/) override {
    if (first == 0) in_python(bridge_->interrupted, [&] { vector_->step(slots); });
  }

 private:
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
