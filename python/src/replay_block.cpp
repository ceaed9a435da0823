// The native half of qrush.Replay.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <cstring>

#include "base/text.h"
#include "bindings.h"
#include "block.h"
#include "numpy_array.h"
#include "replay/replay.h"
#include "settings/partial_config.h"

namespace qrush {
namespace {

/// [environment][byte]
using ObservationBytes = nb::ndarray<const uint8_t, nb::ndim<2>, nb::c_contig, nb::device::cpu>;

class ReplayBlock : Block {
 public:
  /// `restarts_in_a_step` is for Gymnasium's next-step mode of autoreset.
  ReplayBlock(const SettingTexts& settings, size_t observation_bytes, std::pair<int, int> actions,
              bool restarts_in_a_step, std::shared_ptr<SharedThreads> threads)
      : Block("Replay", std::move(threads)),
        config_(with_settings(default_config(), overrides_of(settings), {})),
        observation_bytes_(observation_bytes),
        frame_bytes_(observation_bytes / std::max(config_.history, 1)),
        action_range_(actions),
        restarts_in_a_step_(restarts_in_a_step),
        replay_(options(), pool()),
        lanes_(config_.num_envs) {}

  int64_t size() {
    const BlockCall call = begin_call();
    return replay_.size();
  }

  uint64_t allocated_bytes() {
    const BlockCall call = begin_call();
    return replay_.allocated_bytes();
  }

  /// `batch` is the number of environments, or nothing for one whose values come without that axis.
  void add(std::optional<size_t> batch, const ObservationBytes& observations,
           nb::handle given_actions, const ObservationBytes& next_observations,
           nb::handle given_rewards, nb::handle given_terminated, nb::handle given_truncated) {
    const BlockCall call = begin_call();
    const std::vector<Py_ssize_t> shape = batch_shape(batch);
    const auto [first_action, last_action] = action_range_;
    const auto actions = whole_numbers(given_actions, "actions", shape, first_action, last_action);
    const auto rewards = finite_floats(given_rewards, "rewards", shape);
    const auto terminated = whole_numbers(given_terminated, "terminated", shape, 0, 1);
    const auto truncated = whole_numbers(given_truncated, "truncated", shape, 0, 1);
    if (actions.size() != lanes_.size() ||
        observations.size() != lanes_.size() * observation_bytes_ ||
        next_observations.size() != observations.size()) {
      throw UsageError("the step does not fit the replay");
    }
    const auto row = [&](const ObservationBytes& all, size_t lane) {
      return std::span(all.data() + lane * observation_bytes_, observation_bytes_);
    };
    call.compute([&] {
      for (size_t i = 0; i < lanes_.size(); ++i) {
        if (!is_restart(i, row(observations, i))) {
          require_one_frame_later(row(observations, i), row(next_observations, i));
        }
      }
      sampled_count_.reset();
      for (size_t i = 0; i < lanes_.size(); ++i) {
        const Observation next = row(next_observations, i);
        if (is_restart(i, row(observations, i))) {
          lanes_[i] = {};
          continue;
        }
        const int lane = static_cast<int>(i);
        go_on_from(lane, row(observations, i));
        replay_.add(lane, actions[i] - first_action, rewards[i], terminated[i] != 0,
                    next.last(frame_bytes_));
        lanes_[i].observation.assign(next.begin(), next.end());
        lanes_[i].episode_over = terminated[i] != 0 || truncated[i] != 0;
      }
    });
  }

  /// The fields of qrush.Batch, with the observations as bytes.
  nb::tuple sample(int count, double importance_exponent) {
    const BlockCall call = begin_call();
    Config checked;
    set(checked, "batch_size", std::to_string(count));
    set(checked, "importance_exponent", number_text(importance_exponent));
    if (replay_.size() == 0) throw UsageError("the replay is empty, so add must come first");
    auto observations = std::make_unique_for_overwrite<uint8_t[]>(count * observation_bytes_);
    auto next_observations = std::make_unique_for_overwrite<uint8_t[]>(count * observation_bytes_);
    call.compute([&] {
      replay_.sample(count, sampler_, batch_, importance_exponent);
      pool().for_each(2, count * observation_bytes_ > kBytesWorthSharing, [&](int side) {
        uint8_t* end = side == 0 ? observations.get() : next_observations.get();
        for (const uint8_t* frame : side == 0 ? batch_.observations : batch_.next_observations) {
          end = std::copy_n(frame, frame_bytes_, end);
        }
      });
    });
    sampled_count_ = count;

    std::vector<int64_t> actions;
    std::vector<float> rewards;
    std::vector<float> discounts;
    for (int i = 0; i < count; ++i) {
      actions.push_back(batch_.actions[i] + action_range_.first);
      rewards.push_back(batch_.samples[i].reward);
      discounts.push_back(batch_.samples[i].discount);
    }
    return nb::make_tuple(
        to_numpy(std::move(observations), count, {observation_bytes_}),
        to_numpy(std::move(actions), count),
        to_numpy(std::move(next_observations), count, {observation_bytes_}),
        to_numpy(std::move(rewards), count), to_numpy(std::move(discounts), count),
        to_numpy(batch_.weights.empty() ? std::vector(count, 1.0F) : batch_.weights, count));
  }

  void update_priorities(nb::handle given_errors) {
    const BlockCall call = begin_call();
    if (!config_.prioritized) throw UsageError("update_priorities needs prioritized=True");
    if (!sampled_count_) {
      throw UsageError("update_priorities must follow sample, with no add between them");
    }
    const auto errors = finite_floats(given_errors, "errors", batch_shape(sampled_count_));
    call.compute([&] { replay_.report_errors(errors); });
  }

 private:
  using Observation = std::span<const uint8_t>;

  static constexpr size_t kBytesWorthSharing = 100'000;

  /// Where an environment's last transition led.
  struct Lane {
    std::vector<uint8_t> observation;
    bool episode_over = false;
  };

  static Config default_config() {
    Config config;
    config.batch_size = 1;
    return config;
  }

  ReplayOptions options() const {
    return {.capacity = config_.replay_capacity,
            .lanes = config_.num_envs,
            .action_count = action_range_.second - action_range_.first + 1,
            .frame_bytes = frame_bytes_,
            .history = config_.history,
            .n_step = config_.n_step,
            .gamma = config_.gamma,
            .sequence_steps = config_.sequence_steps,
            .priority_exponent =
                config_.prioritized ? std::optional(config_.priority_exponent) : std::nullopt};
  }

  /// A step that leads from an episode's last observation to the next one's first.
  bool is_restart(size_t lane, Observation observation) const {
    return restarts_in_a_step_ && lanes_[lane].episode_over &&
           std::ranges::equal(lanes_[lane].observation, observation);
  }

  void require_one_frame_later(Observation observation, Observation next) const {
    const size_t shared_bytes = observation_bytes_ - frame_bytes_;
    if (std::ranges::equal(observation.last(shared_bytes), next.first(shared_bytes))) return;
    throw UsageError(formatted(
        "next_observations must be the same stack of {} frames as observations, moved on by one; "
        "for observations that are no such stacks, make the replay with history=1",
        config_.history));
  }

  /// Any observation but the one that the last step led to opens an episode, as after a reset.
  void go_on_from(int lane, Observation observation) {
    if (!lanes_[lane].episode_over && std::ranges::equal(lanes_[lane].observation, observation)) {
      return;
    }
    replay_.begin_episode(lane, observation.first(frame_bytes_));
    for (int frame = 1; frame < config_.history; ++frame) {
      replay_.add_opening_frame(lane, observation.subspan(frame * frame_bytes_, frame_bytes_));
    }
  }

  Config config_;
  size_t observation_bytes_;
  size_t frame_bytes_;
  /// The first and the last.
  std::pair<int, int> action_range_;
  bool restarts_in_a_step_;
  Replay replay_;
  std::vector<Lane> lanes_;
  Random sampler_{config_.seed, Stream::kSampler};
  Batch batch_;
  /// The size of the last sample, until something is added.
  std::optional<size_t> sampled_count_;
};

}  // namespace

void bind_replay_block(nb::module_& module) {
  const auto any = nb::arg().none();
  nb::class_<ReplayBlock>(module, "Replay")
      .def(nb::init<const SettingTexts&, size_t, std::pair<int, int>, bool,
                    std::shared_ptr<SharedThreads>>())
      .def_prop_ro("size", &ReplayBlock::size)
      .def_prop_ro("allocated_bytes", &ReplayBlock::allocated_bytes)
      .def("add", &ReplayBlock::add, any, nb::arg(), any, nb::arg(), any, any, any)
      .def("sample", &ReplayBlock::sample)
      .def("update_priorities", &ReplayBlock::update_priorities, any);
}

}  // namespace qrush
