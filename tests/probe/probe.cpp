// The module qrush_probe, through which Python's tests drive a device's networks and learners.
// tests/python/probing.py is its other half.

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "agent/dqn.h"
#include "agent/setup.h"
#include "device/cuda/network.h"
#include "device/noise.h"
#include "settings/settings.h"
#include "support/scripted_env.h"
#include "support/simulated_gpu.h"

namespace nb = nanobind;

namespace qrush::testing {
namespace {

/// [observation][frame][byte]
using Frames = nb::ndarray<const uint8_t, nb::ndim<3>, nb::c_contig>;
using Floats = nb::ndarray<const float, nb::c_contig>;
using NamedFloats = std::map<std::string, Floats>;

nb::object as_array(std::span<const float> values, const std::vector<size_t>& shape) {
  return nb::ndarray<nb::numpy, const float>(values.data(), shape.size(), shape.data())
      .cast(nb::rv_policy::copy);
}

nb::dict as_dict(const Weights& weights) {
  nb::dict arrays;
  for (const Tensor& tensor : weights) {
    arrays[tensor.name.c_str()] =
        as_array(tensor.values, {tensor.shape.begin(), tensor.shape.end()});
  }
  return arrays;
}

Weights as_weights(const NamedFloats& arrays) {
  Weights weights;
  for (const auto& [name, array] : arrays) {
    weights.push_back({name,
                       {array.shape_ptr(), array.shape_ptr() + array.ndim()},
                       {array.data(), array.data() + array.size()}});
  }
  return weights;
}

std::span<const uint8_t> frame_at(const Frames& frames, size_t observation, size_t frame) {
  return {&frames(observation, frame, 0), frames.shape(2)};
}

EnvSpec make_spec(bool image, int history, std::array<int, 3> frame, int actions, bool masks) {
  return {.kind = image ? EnvSpec::Kind::kImage : EnvSpec::Kind::kVector,
          .channels = frame[0],
          .height = frame[1],
          .width = frame[2],
          .history = history,
          .action_names = std::vector<std::string>(actions),
          .masks_actions = masks};
}

ThreadPool& one_thread() {
  static ThreadPool pool(1);
  return pool;
}

Device device_named(const std::string& name) {
  if (name == "cpu") return cpu_device(one_thread());
  if (name == "simulated_gpu") return cuda::device_on(std::make_shared<SimulatedGpu>());
  throw std::invalid_argument(name);
}

class NetworkProbe {
 public:
  NetworkProbe(const std::string& settings, const EnvSpec& spec, const std::string& device)
      : network_(device_named(device)(network_architecture(parse_stored_settings(settings), spec),
                                      {})) {}

  nb::dict weights() const { return as_dict(network_->weights()); }
  void set_weights(const NamedFloats& weights) { network_->set_weights(as_weights(weights)); }

  nb::object forward(const Frames& frames) {
    std::vector<const uint8_t*> pointers;
    for (size_t i = 0; i < frames.shape(0); ++i) {
      for (size_t frame = 0; frame < frames.shape(1); ++frame) {
        pointers.push_back(frame_at(frames, i, frame).data());
      }
    }
    const std::span<const float> outputs = trainer_->forward(pointers);
    return as_array(outputs, {frames.shape(0), outputs.size() / frames.shape(0)});
  }

  nb::dict backward(const Floats& slopes) {
    trainer_->backward({slopes.data(), slopes.size()});
    return as_dict(trainer_->gradients());
  }

 private:
  std::unique_ptr<Network> network_;
  std::unique_ptr<Trainer> trainer_ = network_->make_trainer({});
};

struct IdleEnvs {
  std::unique_ptr<EnvGroup> envs;
};

/// An agent that never plays: it is given its transitions, and told which to learn from.
class AgentProbe final : private IdleEnvs, public Dqn {
 public:
  AgentProbe(const std::string& settings, const EnvSpec& spec, const std::string& device)
      : IdleEnvs{scripted_envs(spec, {}, 1, one_thread())},
        Dqn(parse_stored_settings(settings), *envs, one_thread(), device_named(device)) {
    learner_ = online_->make_learner(rule_, optimizer_settings(config_), target_.get(),
                                     [this](float mean, std::span<const float> each) {
                                       loss = mean;
                                       errors.assign(each.begin(), each.end());
                                     });
  }

  nb::dict online_weights() const { return as_dict(weights()); }

  void set_weights(const NamedFloats& online, const NamedFloats& frozen) {
    online_->set_weights(as_weights(online));
    if (target_) target_->set_weights(as_weights(frozen));
  }

  /// `frames` holds an observation and then one more frame for each transition. Its last step is
  /// the transition, and the steps that lead there are never drawn.
  void add(const Frames& frames, const std::vector<int>& actions, const std::vector<float>& rewards,
           const std::vector<int>& terminals) {
    for (size_t i = 0; i < frames.shape(0); ++i) {
      replay_.begin_episode(0, frame_at(frames, i, 0));
      for (size_t frame = 1; frame < frames.shape(1); ++frame) {
        replay_.add(0, actions[i], rewards[i], terminals[i] != 0, frame_at(frames, i, frame));
      }
    }
  }

  /// Makes an update from the transitions with these numbers, and gives its gradients if asked.
  std::optional<nb::dict> learn(std::vector<int64_t> numbers, std::vector<float> importance,
                                bool with_gradients) {
    for (int64_t& number : numbers) number = (number + 1) * rule_.spec.history - 1;
    replay_.gather(numbers, learner_->batch());
    learner_->batch().weights = std::move(importance);
    target();
    learner_->begin_update(count_update());
    std::optional<nb::dict> gradients;
    if (with_gradients) gradients = as_dict(learner_->gradients());
    learner_->finish_update();
    learner_->report_updates();
    return gradients;
  }

  void copy_target() {
    if (target_) target_->move_towards(*online_, static_cast<float>(config_.target_tau));
  }

  /// By dense layer, the factors of its inputs and of its outputs in the noise of this number.
  std::map<std::string, std::pair<nb::object, nb::object>> noise(uint64_t number) const {
    Noise drawn(architecture_);
    Random random(config_.seed, Stream::kNoise, number);
    drawn.draw(random);
    const auto part = [&](size_t first, size_t count) {
      return as_array(drawn.factors().subspan(first, count), {count});
    };
    std::map<std::string, std::pair<nb::object, nb::object>> factors;
    for (size_t i = 0; i < architecture_.operations.size(); ++i) {
      const Operation& layer = architecture_.operations[i];
      if (!layer.is_dense()) continue;
      factors[layer.name] = {part(drawn.first_input(i), layer.fan_in),
                             part(drawn.first_output(i), layer.output.channels)};
    }
    return factors;
  }

  /// Of the last update.
  float loss = 0;
  std::vector<float> errors;
};

void bind(nb::module_& module) {
  using FromSettings = nb::init<const std::string&, const EnvSpec&, const std::string&>;
  nb::class_<EnvSpec>(module, "Spec").def(nb::new_(&make_spec));
  nb::class_<NetworkProbe>(module, "Network")
      .def(FromSettings())
      .def("weights", &NetworkProbe::weights)
      .def("set_weights", &NetworkProbe::set_weights)
      .def("forward", &NetworkProbe::forward)
      .def("backward", &NetworkProbe::backward);
  nb::class_<AgentProbe>(module, "Agent")
      .def(FromSettings())
      .def("weights", &AgentProbe::online_weights)
      .def("set_weights", &AgentProbe::set_weights)
      .def("add", &AgentProbe::add)
      .def("learn", &AgentProbe::learn)
      .def("copy_target", &AgentProbe::copy_target)
      .def("noise", &AgentProbe::noise)
      .def_ro("loss", &AgentProbe::loss)
      .def_ro("errors", &AgentProbe::errors);
}

}  // namespace
}  // namespace qrush::testing

NB_MODULE(qrush_probe, module) { qrush::testing::bind(module); }
