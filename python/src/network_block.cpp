// The native half of qrush.Network.

#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

#include <cmath>
#include <ranges>
#include <thread>

#include "agent/footprint.h"
#include "agent/setup.h"
#include "base/text.h"
#include "bindings.h"
#include "block.h"
#include "device/q_pass.h"
#include "encoder.h"
#include "env/history.h"
#include "gym_source.h"
#include "io/model_file.h"
#include "nn/networks.h"
#include "numpy_array.h"
#include "settings/generic_preset.h"
#include "settings/partial_config.h"
#include "settings/settings.h"
#include "settings/unused_settings.h"
#include "stacks.h"

namespace qrush {
namespace {

/// Like PyTorch's optimisers, a Network clips nothing unless it is asked to.
Config with_network_settings(Config config, const SettingTexts& given, const EnvSpec& spec) {
  config.gradient_clip = GradientClip::kNone;
  return with_settings(std::move(config), overrides_of(given), traits_of_custom(spec));
}

/// Equal for networks that do the same with the same weights.
std::string describe_network(const Architecture& architecture) {
  std::string text = architecture.input.pixels ? "pixels" : "numbers";
  for (const Operation& layer : architecture.operations) {
    const Shape& input = layer.input;
    text += formatted(";{} {} {}x{}x{} {}/{} {}", layer.kind.index(), layer.name, input.channels,
                      input.height, input.width, layer.window.height, layer.window.stride,
                      layer.output.channels);
  }
  return text;
}

nb::dict named_arrays(Weights tensors) {
  nb::dict arrays;
  for (Tensor& tensor : tensors) {
    arrays[tensor.name.c_str()] =
        to_numpy(std::move(tensor.values), {}, {tensor.shape.begin(), tensor.shape.end()});
  }
  return arrays;
}

/// Observations in the form that a network reads. It is made and destroyed with the GIL held.
class InputBatch {
 public:
  /// Without `encoder`, `observations` is an array of bytes in that form already, and is not
  /// copied.
  InputBatch(const EnvSpec& spec, const Encoder* encoder, nb::handle observations) {
    std::span<const uint8_t> bytes;
    if (encoder != nullptr) {
      Stacks stacks = Stacker(spec)(*encoder, observations, false);
      if (!stacks.given_whole &&
          encoder->spec().frame_bytes() < spec.history * spec.frame_bytes()) {
        throw UsageError(formatted("this network takes stacks of {} observations", spec.history));
      }
      size_ = stacks.batch;
      encoded_ = std::move(stacks.frames);
      bytes = encoded_;
    } else {
      pixels_ = nb::cast<Pixels>(observations);
      size_ = pixels_.shape(0);
      bytes = {pixels_.data(), pixels_.size()};
    }
    if (size_ == 0) throw UsageError("the batch of observations is empty");
    if (bytes.size() != size_.value_or(1) * spec.history * spec.frame_bytes()) {
      throw UsageError("the observations do not fit the network");
    }
    for (size_t at = 0; at < bytes.size(); at += spec.frame_bytes()) {
      frames_.push_back(&bytes[at]);
      const std::span<const float> floats = floats_of(spec, bytes.subspan(at));
      if (!std::ranges::all_of(floats, [](float x) { return std::isfinite(x); })) {
        throw UsageError("an observation is not finite");
      }
    }
  }

  /// Nothing for one observation that came without the axis of a batch.
  std::optional<size_t> size() const { return size_; }
  Observations frames() const { return frames_; }

 private:
  using Pixels = nb::ndarray<const uint8_t, nb::ndim<4>, nb::c_contig, nb::device::cpu>;

  Pixels pixels_;
  std::vector<uint8_t> encoded_;
  std::optional<size_t> size_;
  std::vector<const uint8_t*> frames_;
};

class NetworkBlock : Block {
 public:
  /// With weights of zero. `source_model` is the model that it stands for, if any, less its
  /// weights.
  NetworkBlock(Config config, EnvSpec spec, std::optional<ModelFile> source_model,
               std::shared_ptr<SharedThreads> threads)
      : Block("Network", std::move(threads)),
        config_(std::move(config)),
        spec_(std::move(spec)),
        source_model_(std::move(source_model)),
        architecture_(network_architecture(config_, spec_)) {
    make_room(1);
    network_ = make_cpu_network(architecture_, pool());
    trainer_ = network_->make_trainer(optimizer_settings(config_));
    predictor_ = network_->make_pass();
  }

  static std::unique_ptr<NetworkBlock> fresh(const Encoder& encoder, int outputs,
                                             const SettingTexts& settings,
                                             const std::shared_ptr<SharedThreads>& threads) {
    constexpr int kHiddenUnitsForImages = 512;
    constexpr int kMaxActions = 4096;
    const GilRelease released;
    EnvSpec spec = encoder.spec();
    Config config;
    config.history = 1;
    if (spec.kind == EnvSpec::Kind::kImage) {
      config.convolutions = convolutions_for(spec);
      config.hidden = {kHiddenUnitsForImages};
    }
    config = with_network_settings(config, settings, spec);
    const int width = width_of(make_objective(config));
    if (outputs < 1 || outputs % width != 0 || outputs / width > kMaxActions) {
      throw UsageError(formatted("outputs must be from 1 to {}{}, not {}", kMaxActions,
                                 width > 1 ? formatted(" times atoms ({})", width) : "", outputs));
    }
    spec.action_names.resize(outputs / width);
    validate(spec);
    auto block = std::make_unique<NetworkBlock>(config, spec, std::nullopt, threads);
    block->network_->set_weights(
        initial_weights(block->architecture_, config, Random(config.seed, Stream::kWeights)));
    return block;
  }

  static std::unique_ptr<NetworkBlock> of(ModelFile model, const SettingTexts& settings,
                                          const std::shared_ptr<SharedThreads>& threads) {
    const GilRelease released;
    const Weights weights = std::exchange(model.weights, {});
    const Config config =
        with_network_settings(parse_stored_settings(model.settings_toml), settings, model.spec);
    auto block = std::make_unique<NetworkBlock>(config, model.spec, model, threads);
    block->take_tensors(weights);
    return block;
  }

  std::unique_ptr<NetworkBlock> copy() {
    return begin_call().compute([&] {
      auto block = std::make_unique<NetworkBlock>(config_, spec_, source_model_, shared_threads());
      block->take_tensors(tensors());
      return block;
    });
  }

  const Config& config() const { return config_; }

  size_t outputs() const {
    return static_cast<size_t>(architecture_.output_count()) * rows_per_observation();
  }

  nb::object forward(const Encoder* encoder, nb::handle observations, bool learns) {
    const BlockCall call = begin_call();
    const InputBatch inputs(spec_, encoder, observations);
    make_room(inputs.size().value_or(1));
    if (learns) stage_ = Stage::kIdle;
    std::vector<float> values = call.compute([&] {
      const bool paired = config_.network_form == NetworkForm::kStateAction;
      Pass& pass = learns ? *trainer_ : *predictor_;
      return std::ranges::to<std::vector>(
          pass.forward(paired ? pairs_(spec_, inputs.frames()) : inputs.frames()));
    });
    if (learns) {
      stage_ = Stage::kHasOutputs;
      batch_ = inputs.size();
      caller_ = std::this_thread::get_id();
    }
    return to_numpy(std::move(values), inputs.size(), {outputs()});
  }

  void backward(nb::handle given_slopes) {
    const BlockCall call = begin_call();
    require_stage(
        Stage::kHasOutputs,
        "backward must follow a call of the network, once, and before its weights change");
    const std::vector<float> slopes =
        finite_floats(given_slopes, "slopes", batch_shape(batch_, {outputs()}));
    call.compute([&] { trainer_->backward(slopes); });
    stage_ = Stage::kHasGradients;
  }

  nb::dict gradients() {
    const BlockCall call = begin_call();
    require_gradients("gradients");
    return named_arrays(call.compute([&] { return trainer_->gradients(); }));
  }

  void step(double learning_rate) {
    const BlockCall call = begin_call();
    if (!(learning_rate >= 0 && learning_rate <= kMaxLearningRate)) {
      throw UsageError(
          formatted("learning_rate must be from 0 to {}, not {}", kMaxLearningRate, learning_rate));
    }
    require_gradients("step");
    stage_ = Stage::kIdle;
    has_stepped_ = true;
    call.compute([&] { trainer_->apply(learning_rate); });
  }

  nb::dict weights() {
    return named_arrays(begin_call().compute([&] { return tensors(); }));
  }

  void set_weights(std::map<std::string, nb::object> arrays) {
    const BlockCall call = begin_call();
    Weights weights = architecture_.zero_weights();
    if (input_origin_) weights.push_back(*input_origin_);
    for (Tensor& tensor : weights) {
      const auto given = arrays.extract(tensor.name);
      if (!given) throw UsageError(formatted("the weights lack {}", tensor.name));
      const std::vector<Py_ssize_t> shape(tensor.shape.begin(), tensor.shape.end());
      tensor.values = finite_floats(given.mapped(), tensor.name.c_str(), shape);
    }
    if (!arrays.empty()) {
      throw UsageError(formatted("the network has no tensor {}", arrays.begin()->first));
    }
    stage_ = Stage::kIdle;
    call.compute([&] { take_tensors(weights); });
  }

  void copy_from(NetworkBlock& source, double tau) {
    if (&source == this) throw UsageError("a network cannot copy from itself");
    if (!(tau >= 0 && tau <= 1))
      throw UsageError(formatted("tau must be from 0 to 1, not {}", tau));
    if (describe_network(source.architecture_) != describe_network(architecture_)) {
      throw UsageError("copy_from needs a network with the same layers");
    }
    const BlockCall call = begin_call();
    const BlockCall reading = source.begin_call();
    if (source.input_origin_ != input_origin_) {
      throw UsageError(formatted("copy_from needs a network with the same {}", kOriginTensor));
    }
    stage_ = Stage::kIdle;
    call.compute([&] {
      const Network* from = source.network_.get();
      // Moving takes on the source's order of units, and would leave the optimiser's state behind.
      std::unique_ptr<Network> reordered;
      if (has_stepped_) {
        reordered = make_cpu_network(architecture_, pool());
        reordered->move_towards(*network_, 1);
        reordered->set_weights(from->weights());
        from = reordered.get();
      }
      network_->move_towards(*from, static_cast<float>(tau));
    });
  }

  /// The model that it came from, with its present weights.
  ModelFile model() {
    if (!source_model_)
      throw UsageError("a model names its environment, so give this network's as env");
    ModelFile model = *source_model_;
    model.weights = begin_call().compute([&] { return tensors(); });
    return model;
  }

  /// The same for the environment in `env_settings`, which is native unless there is a `source`.
  ModelFile model_for(const SettingTexts& env_settings, nb::handle source) {
    if (source_model_) throw UsageError("a network that came from a policy keeps its environment");
    Config config = config_;
    for (const auto& [key, value] : env_settings) set(config, key, value);
    const EnvSource envs = source.is_none() ? env_source(config) : gym_source(source);
    const EnvSpec spec =
        with_history(config, source.is_none() ? envs.single(0)->spec() : envs.profile.spec);
    if (describe_network(network_architecture(config, spec)) != describe_network(architecture_)) {
      throw UsageError(
          formatted("the network does not fit {}, which has other observations or needs {} outputs",
                    config.env, spec.action_count() * width_of(make_objective(config))));
    }
    return {.settings_toml = acting_settings_toml(config),
            .spec = spec,
            .action_numbers = envs.action_numbers(spec),
            .weights = begin_call().compute([&] { return tensors(); }),
            .spaces_json = envs.spaces_json()};
  }

 private:
  enum class Stage { kIdle, kHasOutputs, kHasGradients };

  static constexpr double kMaxLearningRate = 10;

  /// As a model file has them.
  Weights tensors() const {
    Weights all = network_->weights();
    if (input_origin_) all.push_back(*input_origin_);
    return all;
  }

  void take_tensors(const Weights& all) {
    network_->set_model(all, architecture_.input);
    const auto origin = std::ranges::find(all, kOriginTensor, &Tensor::name);
    if (origin != all.end()) input_origin_ = *origin;
  }

  int rows_per_observation() const {
    return config_.network_form == NetworkForm::kState ? 1 : spec_.action_count();
  }

  void make_room(size_t observations) {
    if (observations <= largest_batch_) return;
    const size_t limit =
        (spec_.kind == EnvSpec::Kind::kImage ? 1 << 12 : 1 << 16) / rows_per_observation();
    if (observations > limit) {
      throw UsageError(formatted("a batch may have {} observations, not {}", limit, observations));
    }
    Config sized = config_;
    sized.batch_size = static_cast<int>(observations);
    require_working_memory(sized, spec_, 0, architecture_);
    largest_batch_ = observations;
  }

  void require_stage(Stage stage, std::string_view otherwise) const {
    if (stage_ != stage) throw UsageError(std::string(otherwise));
    if (caller_ == std::this_thread::get_id()) return;
    throw UsageError(
        "the network's last call came from another thread; there, use predict or a copy");
  }

  void require_gradients(std::string_view method) const {
    require_stage(
        Stage::kHasGradients,
        formatted("{} must follow backward, with no other step, change of weights or call "
                  "of the network between them; predict may come between",
                  method));
  }

  const Config config_;
  const EnvSpec spec_;
  const std::optional<ModelFile> source_model_;
  const Architecture architecture_;
  std::unique_ptr<Network> network_;
  std::unique_ptr<Trainer> trainer_;
  std::unique_ptr<Pass> predictor_;
  /// The one tensor that is not learnt, which few models have.
  std::optional<Tensor> input_origin_;
  StateActionInputs pairs_;
  size_t largest_batch_ = 0;
  bool has_stepped_ = false;

  // Of the last call that learns.
  Stage stage_ = Stage::kIdle;
  std::optional<size_t> batch_;
  std::thread::id caller_;
};

}  // namespace

void bind_network_block(nb::module_& module) {
  const auto any = nb::arg().none();
  nb::class_<NetworkBlock>(module, "Network")
      .def_static("fresh", &NetworkBlock::fresh)
      .def_static("of", &NetworkBlock::of)
      .def_prop_ro("outputs", &NetworkBlock::outputs)
      .def_prop_ro("settings_toml", [](const NetworkBlock& self) { return to_toml(self.config()); })
      .def("copy", &NetworkBlock::copy)
      .def("forward", &NetworkBlock::forward, any, any, nb::arg())
      .def("backward", &NetworkBlock::backward, any)
      .def("gradients", &NetworkBlock::gradients)
      .def("step", &NetworkBlock::step)
      .def("weights", &NetworkBlock::weights)
      .def("set_weights", &NetworkBlock::set_weights)
      .def("copy_from", &NetworkBlock::copy_from)
      .def("model", &NetworkBlock::model)
      .def("model_for", &NetworkBlock::model_for, nb::arg(), any);
}

}  // namespace qrush
