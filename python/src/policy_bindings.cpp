#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <chrono>
#include <cmath>
#include <mutex>

#include "bindings.h"
#include "dataset/writing.h"
#include "dataset_bindings.h"
#include "encoder.h"
#include "gym_source.h"
#include "io/model_file.h"
#include "mask_reader.h"
#include "math/exploration.h"
#include "numpy_array.h"
#include "qrush/play.h"
#include "settings/settings.h"
#include "stacks.h"

namespace qrush {
namespace {

std::span<const float> as_floats(const std::vector<uint8_t>& frames) {
  return {reinterpret_cast<const float*>(frames.data()), frames.size() / sizeof(float)};
}

/// Lets Python handle Ctrl-C now and then, while it has no code of its own to run.
std::function<void()> signal_poller() {
  using Clock = std::chrono::steady_clock;
  return [next = Clock::now()]() mutable {
    if (Clock::now() < next) return;
    next = Clock::now() + std::chrono::milliseconds(50);
    const nb::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  };
}

uint64_t checked_seed(int64_t seed) {
  Config checked;
  set(checked, "seed", std::to_string(seed));
  return checked.seed;
}

/// A Policy that takes raw observations, from any number of Python threads.
class SharedPolicy {
 public:
  SharedPolicy(const std::filesystem::path& path, int threads) : policy_(path, threads) {}

  SharedPolicy(const ModelFile& model, int threads) : policy_(model, threads) {}

  const Policy& policy() const { return policy_; }

  std::vector<int> frame_shape() const {
    const EnvSpec& spec = policy_.spec();
    if (!takes_images()) return {spec.channels};
    return {spec.channels, spec.height, spec.width};
  }

  void begin_game() { stacker_.begin_game(); }

  nb::object encode(const Encoder& encoder, nb::handle observations) {
    Stacks stacks = stacker_(encoder, observations, false);
    const EnvSpec& own = encoder.spec();
    const size_t frames = policy_.spec().history * policy_.spec().frame_bytes() / own.frame_bytes();
    if (takes_images() && own.numbers_beside_image == 0) {
      return to_numpy(std::move(stacks.frames), stacks.batch,
                      {frames * own.channels, size_t(own.height), size_t(own.width)});
    }
    std::vector<float> numbers;
    for (std::span<const uint8_t> rest = stacks.frames; !rest.empty();
         rest = rest.subspan(own.frame_bytes())) {
      numbers.append_range(rest.first(own.frame_pixels()));
      numbers.append_range(floats_of(own, rest));
    }
    std::vector<size_t> shape{own.frame_pixels() + own.frame_floats()};
    if (frames > 1) shape.insert(shape.begin(), frames);
    return to_numpy(std::move(numbers), stacks.batch, shape);
  }

  nb::object q_values(const Encoder& encoder, nb::handle observations) {
    const Stacks stacks = stacker_(encoder, observations, false);
    return to_numpy(forward(stacks), stacks.batch, {policy_.action_numbers().size()});
  }

  nb::object act(const Encoder& encoder, const MaskReader& masks, nb::handle observations,
                 nb::handle mask) {
    const Stacks stacks = stacker_(encoder, observations, true);
    const std::vector<float> q = forward(stacks);
    const std::optional<size_t> batch = stacks.batch;
    const std::span<const int> numbers = policy_.action_numbers();
    std::vector<uint8_t> allowed(numbers.size());
    const auto allows_any = [&] { return std::ranges::contains(allowed, 1); };
    std::vector<int64_t> chosen;
    for (size_t i = 0; i < batch.value_or(1); ++i) {
      std::ranges::fill(allowed, 1);
      masks.apply(observed_mask(masks, observations, stacks, i), allowed);
      // A VectorEnv shows an episode's last observation, and ignores the action for it.
      if (batch && !allows_any()) std::ranges::fill(allowed, 1);
      masks.apply(batch ? masks.row(mask, i, *batch) : nb::borrow(mask), allowed);
      if (!allows_any()) throw UsageError("the action mask allows no action");
      const auto own_q = std::span(q).subspan(i * numbers.size(), numbers.size());
      chosen.push_back(numbers[greedy_action(own_q, allowed)]);
    }
    return batch ? to_numpy(std::move(chosen), batch, {}) : nb::int_(chosen[0]);
  }

  std::pair<std::vector<double>, std::vector<int64_t>> score(nb::handle source, int episodes,
                                                             int64_t seed,
                                                             std::optional<double> epsilon,
                                                             int64_t max_episode_steps) {
    EvalOptions options{episodes, checked_seed(seed), epsilon, max_episode_steps};
    options.poll = signal_poller();
    if (!source.is_none()) {
      const EnvSource envs = gym_source(source, nullptr, &policy_);
      options.env = envs.single;
      options.concurrent_games = envs.concurrent_games;
    }
    const nb::gil_scoped_release released;
    const std::lock_guard lock(mutex_);
    Evaluation evaluation = evaluate(policy_, options);
    return {std::move(evaluation.scores), std::move(evaluation.lengths)};
  }

  void write_play(nb::handle source, const std::filesystem::path& file, int64_t steps, int64_t seed,
                  std::optional<double> epsilon) {
    const RecordOptions options{steps, checked_seed(seed), epsilon, {}, signal_poller()};
    const EnvSource envs = source.is_none()
                               ? env_source(policy_.config())
                               : with_python_datasets(gym_source(source, nullptr, &policy_),
                                                      source.attr("spaces"), nb::none());
    const nb::gil_scoped_release released;
    const std::lock_guard lock(mutex_);
    record(policy_, file, options, envs);
  }

  /// The score, the length and the ending of each game.
  std::vector<std::tuple<double, int64_t, std::string_view>> show(
      nb::handle source, const std::optional<std::filesystem::path>& video, int episodes,
      int64_t seed, std::optional<double> epsilon, bool show_input, double speed, int64_t from_step,
      int64_t to_step, std::optional<int64_t> patience_steps) {
    const PlayOptions options{
        .video = video.value_or(""),
        .episodes = episodes,
        .seed = checked_seed(seed),
        .epsilon = epsilon,
        .env = source.is_none() ? EnvFactory() : gym_source(source, nullptr, &policy_).single,
        .show_input = show_input,
        .speed = speed,
        .from_step = from_step,
        .to_step = to_step,
        .patience_steps = patience_steps,
        .poll = signal_poller()};
    const nb::gil_scoped_release released;
    const std::lock_guard lock(mutex_);
    std::vector<std::tuple<double, int64_t, std::string_view>> games;
    for (const PlayedGame& game : play(policy_, options)) {
      games.emplace_back(game.score, game.length, ending_name(game.ending));
    }
    return games;
  }

 private:
  bool takes_images() const { return policy_.spec().kind == EnvSpec::Kind::kImage; }

  // That of the newest frame of observation `index`.
  nb::object observed_mask(const MaskReader& masks, nb::handle observations, const Stacks& stacks,
                           size_t index) const {
    const size_t history = policy_.spec().history;
    if (!stacks.given_whole) {
      return stacks.batch ? masks.in_observations(observations, index, *stacks.batch)
                          : masks.in_observation(observations);
    }
    if (stacks.batch && PyDict_Check(observations.ptr())) {
      return masks.row(masks.in_observations(observations, index, *stacks.batch), history - 1,
                       history);
    }
    if (stacks.batch && PyTuple_Check(observations.ptr())) return nb::none();
    const nb::object stack =
        stacks.batch ? nb::object(observations[index]) : nb::borrow(observations);
    return masks.in_observations(stack, history - 1, history);
  }

  std::vector<float> forward(const Stacks& stacks) {
    const EnvSpec& spec = policy_.spec();
    for (std::span<const uint8_t> rest = stacks.frames; !rest.empty();
         rest = rest.subspan(spec.frame_bytes())) {
      if (std::ranges::all_of(floats_of(spec, rest), [](float x) { return std::isfinite(x); }))
        continue;
      throw UsageError("an observation is not finite");
    }
    const nb::gil_scoped_release released;
    const std::lock_guard lock(mutex_);
    return takes_images() ? policy_.q_values(stacks.frames)
                          : policy_.q_values(as_floats(stacks.frames));
  }

  Policy policy_;
  Stacker stacker_{policy_.spec()};
  /// Never waited for with the GIL held. An environment under evaluation may itself call `act`.
  std::recursive_mutex mutex_;
};

}  // namespace

void bind_policy(nb::module_& module) {
  using Self = const SharedPolicy&;
  const nb::call_guard<nb::gil_scoped_release> without_gil;
  nb::class_<Encoder>(module, "Encoder").def(nb::init<nb::handle>());
  nb::class_<MaskReader>(module, "MaskReader")
      .def(nb::init<nb::handle>())
      .def("allowed", &MaskReader::allowed_actions, nb::arg().none(), nb::arg().none(), nb::arg());
  const nb::class_<ModelFile> model(module, "Model");
  nb::class_<SharedPolicy>(module, "Policy")
      .def(nb::init<const ModelFile&, int>(), without_gil)
      .def(nb::init<const std::filesystem::path&, int>(), without_gil)
      .def_prop_ro("settings_toml",
                   [](Self self) { return acting_settings_toml(self.policy().config()); })
      .def_prop_ro("model", [](Self self) -> const ModelFile& { return self.policy().model(); })
      .def_prop_ro("spaces_json", [](Self self) { return self.policy().spaces_json(); })
      .def_prop_ro("trained_steps", [](Self self) { return self.policy().trained_steps(); })
      .def_prop_ro("action_names", [](Self self) { return self.policy().spec().action_names; })
      .def_prop_ro("action_numbers",
                   [](Self self) {
                     const std::span<const int> numbers = self.policy().action_numbers();
                     return std::vector(numbers.begin(), numbers.end());
                   })
      .def_prop_ro("frame_shape", &SharedPolicy::frame_shape)
      .def_prop_ro("history", [](Self self) { return self.policy().spec().history; })
      .def_prop_ro("numbers_beside_image",
                   [](Self self) { return self.policy().spec().numbers_beside_image; })
      .def("begin_game", &SharedPolicy::begin_game)
      .def("encode", &SharedPolicy::encode, nb::arg(), nb::arg().none())
      .def("q_values", &SharedPolicy::q_values, nb::arg(), nb::arg().none())
      .def("act", &SharedPolicy::act, nb::arg(), nb::arg(), nb::arg().none(), nb::arg().none())
      .def("show", &SharedPolicy::show, nb::arg().none(), nb::arg().none(), nb::arg(), nb::arg(),
           nb::arg().none(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none())
      .def("record", &SharedPolicy::write_play, nb::arg().none(), nb::arg(), nb::arg(), nb::arg(),
           nb::arg().none())
      .def("score", &SharedPolicy::score, nb::arg().none(), nb::arg(), nb::arg(), nb::arg().none(),
           nb::arg())
      .def(
          "save", [](Self self, const std::filesystem::path& file) { self.policy().save(file); },
          without_gil)
      .def(
          "export_onnx",
          [](Self self, const std::filesystem::path& file) { self.policy().export_onnx(file); },
          without_gil);
}

}  // namespace qrush
