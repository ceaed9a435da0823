#include "nn/networks.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "base/text.h"

namespace qrush {
namespace {

class Builder {
 public:
  Builder(const Config& config, const Input& input) : config_(config), network_{input} {}

  Architecture build(int actions, int width) && {
    ValueId features = network_.input.pixels ? image_features() : kInputValue;
    if (network_.input.numbers_beside_image > 0) features = joined_with_numbers(features);
    if (!config_.dueling) {
      const int rows = actions + (config_.algorithm == Algorithm::kA3c ? 1 : 0);
      stream(features, 0, rows * width, "");
    } else {
      network_.add(op::Dueling{actions}, {advantages_and_value(features, actions, width)});
    }
    return std::move(network_);
  }

 private:
  ValueId image_features() {
    ValueId x = kInputValue;
    for (int number = 1; const auto& [channels, kernel, stride] : config_.convolutions) {
      const std::string name = formatted("conv{}", number++);
      x = activate(network_.add(op::Linear{channels, {kernel, kernel, stride}}, {x}, name), name);
    }
    if (config_.residual_stages.empty()) return x;
    for (int number = 1; const int channels : config_.residual_stages) {
      x = residual_stage(x, channels, formatted("stage{}", number++));
    }
    return activate(x, "stages");
  }

  // Each gets a layer of its own first, so that thousands of features do not drown a few numbers.
  ValueId joined_with_numbers(ValueId image) {
    constexpr int kImageUnits = 128;
    constexpr int kNumbersUnits = 64;
    image = activate(network_.add_dense(kImageUnits, image, "image_fc"), "image_fc");
    const Input& input = network_.input;
    ValueId numbers = network_.add(op::Numbers{input.frames * input.frame_floats()}, {kInputValue});
    numbers = activate(network_.add_dense(kNumbersUnits, numbers, "numbers_fc"), "numbers_fc");
    return network_.add(op::Join{}, {image, numbers});
  }

  // Espeholt et al. 2018.
  ValueId residual_stage(ValueId x, int channels, const std::string& name) {
    const op::Linear convolution{channels, {.height = 3, .width = 3, .padding = 1}};
    x = network_.add(convolution, {x}, name + "_conv");
    x = network_.add(op::MaxPool{{.height = 3, .width = 3, .stride = 2, .padding = 1}}, {x});
    for (int number = 1; number <= config_.residual_blocks; ++number) {
      const std::string block = formatted("{}_block{}", name, number);
      ValueId branch = network_.add(convolution, {activate(x, block)}, block + "_conv1");
      branch = network_.add(convolution, {activate(branch, block + "_conv1")}, block + "_conv2");
      x = network_.add(op::Add{}, {x, branch});
    }
    return x;
  }

  ValueId advantages_and_value(ValueId features, int actions, int width) {
    if (config_.dueling_streams == DuelingStreams::kShared) {
      return stream(features, 0, (actions + 1) * width, "");
    }
    if (config_.hidden.empty()) throw UsageError("separate dueling_streams need a hidden layer");
    const size_t last = config_.hidden.size() - 1;
    const ValueId trunk = hidden_layers(features, 0, last, "");
    const ValueId advantages = stream(trunk, last, actions * width, "");
    return network_.add(op::Join{}, {advantages, stream(trunk, last, width, "value_")});
  }

  ValueId stream(ValueId x, size_t first_layer, int outputs, const std::string& prefix) {
    x = hidden_layers(x, first_layer, config_.hidden.size(), prefix);
    return network_.add_dense(outputs, x, prefix + "head");
  }

  ValueId hidden_layers(ValueId x, size_t first, size_t end, const std::string& prefix) {
    for (size_t layer = first; layer < end; ++layer) {
      const std::string name = formatted("{}fc{}", prefix, layer + 1);
      x = activate(network_.add_dense(config_.hidden[layer], x, name), name);
    }
    return x;
  }

  ValueId activate(ValueId x, const std::string& name) {
    if (config_.layer_norm) x = network_.add(op::LayerNorm{}, {x}, name + "_norm");
    return network_.add(op::Relu{}, {x});
  }

  const Config& config_;
  Architecture network_;
};

void fill_uniform(Tensor& tensor, double limit, Random& random) {
  for (float& value : tensor.values) value = static_cast<float>(random.uniform(-limit, limit));
}

void initialize_linear(const Operation& layer, const Config& config, Random& random, Tensor& weight,
                       Tensor& bias) {
  const auto fan_in = static_cast<double>(layer.fan_in);
  const double taps = layer.is_dense() ? 1 : layer.window.height * layer.window.width;
  const double gain = layer.reads_input() ? config.input_gain : 1;
  if (config.initialization == Initialization::kPyTorch) {
    fill_uniform(bias, 1 / std::sqrt(fan_in), random);
  }
  if (config.head_init_limit && layer.name.ends_with("head")) {
    return fill_uniform(weight, *config.head_init_limit * gain, random);
  }
  switch (config.initialization) {
    case Initialization::kPyTorch:
      return fill_uniform(weight, 1 / std::sqrt(fan_in) * gain, random);
    case Initialization::kGlorot:
      return fill_uniform(weight, std::sqrt(6 / (fan_in + layer.output.channels * taps)) * gain,
                          random);
    case Initialization::kHe:
      for (float& value : weight.values) {
        value = static_cast<float>(random.normal() * std::sqrt(2 / fan_in) * gain);
      }
  }
}

}  // namespace

Architecture build_network(const Config& config, const EnvSpec& spec, int outputs_per_action) {
  const bool image = spec.kind == EnvSpec::Kind::kImage;
  if (config.network_form == NetworkForm::kState) {
    const Input input{image,
                      spec.history,
                      {spec.channels, spec.height, spec.width},
                      spec.numbers_beside_image,
                      spec.floats_offset_bytes()};
    return Builder(config, input).build(spec.action_count(), outputs_per_action);
  }
  if (image) throw UsageError("the state-action network takes state vectors, not images");
  const Input input{.frame = {spec.channels * spec.history + spec.action_count()}};
  return Builder(config, input).build(1, outputs_per_action);
}

Weights initial_weights(const Architecture& architecture, const Config& config, Random random) {
  Weights weights = architecture.zero_weights();
  for (const Operation& layer : architecture.operations) {
    if (!layer.has_parameters()) continue;
    Tensor& weight = weights[layer.first_tensor];
    if (layer.is<op::Linear>()) {
      initialize_linear(layer, config, random, weight, weights[layer.first_tensor + 1]);
    } else {
      std::ranges::fill(weight.values, 1);
    }
  }
  return weights;
}

}  // namespace qrush
