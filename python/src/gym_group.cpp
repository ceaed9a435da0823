#include "base/random.h"
#include "gym_env.h"
#include "qrush/settings.h"

namespace qrush {
namespace {

/// Single environments. While they are in workers, or may yet move there, all take their step at
/// once, and each GymEnv reads it from a qrush._workers.seats.Seat.
class GymGroup final : public PythonGroup {
 public:
  GymGroup(std::shared_ptr<GymBridge> bridge, const Config& config)
      : PythonGroup(std::move(bridge)), began_anew_(config.num_envs) {
    in_python(bridge_->interrupted, [&] {
      const nb::object seats = bridge_->source.attr("seats")(to_toml(config).c_str());
      if (!seats.is_none()) crew_ = share_without_gil<Crew>(seats, gym_seeds(config));
    });
    for (int i = 0; i < size() && !crew_; ++i) {
      envs_.push_back(
          std::make_unique<GymEnv>(bridge_, Random(config.seed, Stream::kEnv, i).bits()));
    }
  }

  int size() const override { return static_cast<int>(began_anew_.size()); }

  void reset(std::span<EnvSlot> slots) override {
    in_python(bridge_->interrupted, [&] {
      if (crew_) {
        for (const nb::handle seat : crew_->seats.attr("reset")(crew_->seeds)) {
          envs_.push_back(std::make_unique<GymEnv>(bridge_, seat));
        }
      }
      for (int i = 0; i < size(); ++i) naming_errors(i, [&] { begin_anew(i, slots[i]); });
    });
  }

  void step(std::span<EnvSlot> slots, int first, int last) override {
    in_python(bridge_->interrupted, [&] {
      if (crew_ && first == 0) step_ahead(slots);
      for (int i = first; i < last; ++i) naming_errors(i, [&] { step_one(i, slots[i]); });
    });
  }

 private:
  struct Crew {
    nb::object seats;
    nb::list seeds;
  };

  void step_ahead(std::span<const EnvSlot> slots) {
    const nb::object crew = crew_->seats.attr("crew");
    if (nb::cast<bool>(crew.attr("is_settled"))) {
      for (int i = 0; const nb::handle env : crew.attr("envs")) envs_[i++]->use(env);
      return crew_.reset();
    }
    const nb::object choices = bridge_->source.attr("single_actions");
    nb::list actions;
    for (const EnvSlot& slot : slots) actions.append(choices[slot.action]);
    for (const nb::handle index : crew_->seats.attr("step_ahead")(actions)) {
      began_anew_[nb::cast<size_t>(index)] = true;
    }
  }

  void step_one(int index, EnvSlot& slot) {
    if (began_anew_[index]) return begin_anew(index, slot);
    GymEnv& env = *envs_[index];
    slot.result = env.step(slot.action, slot.next_frame.frame());
    slot.stepped = true;
    slot.restarted = slot.result.episode_over();
    slot.drops_game = false;
    if (slot.restarted) env.reset(slot.first_frame.frame());
  }

  void begin_anew(int index, EnvSlot& slot) {
    began_anew_[index] = false;
    envs_[index]->reset(slot.first_frame.frame());
    slot.stepped = false;
    slot.restarted = slot.drops_game = true;
  }

  /// The environments whose step was replaced by a reset, as their worker was.
  std::vector<bool> began_anew_;
  /// Null once the environments are sure to stay in this process.
  std::shared_ptr<Crew> crew_;
  std::vector<std::unique_ptr<GymEnv>> envs_;
};

}  // namespace

std::unique_ptr<EnvGroup> make_gym_group(std::shared_ptr<GymBridge> bridge, const Config& config) {
  return std::make_unique<GymGroup>(std::move(bridge), config);
}

}  // namespace qrush
