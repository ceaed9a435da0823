#include "device/cuda/optimizer.h"

#include <array>
#include <cmath>

#include "device/stored_state.h"

namespace qrush::cuda {
namespace {

std::vector<Segment> list_segments(const GpuNetwork& network) {
  const Layout& layout = network.layout();
  std::vector<Segment> segments;
  int tensor = 0;
  for (size_t plane = 0; plane < network.planes(); ++plane) {
    for (size_t i = 0; i < layout.layers.size(); ++i, tensor += 2) {
      const Geometry& layer = layout.layers[i];
      const size_t first = plane * layout.float_count + layout.first_floats[i];
      for (size_t unit = 0; unit < static_cast<size_t>(layer.output.channels); ++unit) {
        segments.push_back({first + unit * layer.columns, layer.fan_in, 1, tensor});
      }
      segments.push_back({first + layer.fan_in, layer.output.channels, layer.columns, tensor + 1});
    }
  }
  return segments;
}

}  // namespace

GpuOptimizer::GpuOptimizer(GpuNetwork& network, const OptimizerSettings& settings)
    : network_(network),
      settings_(settings),
      gradients_(network.gpu(), network.learned_floats()),
      means_(network.gpu(), network.learned_floats()),
      squares_(network.gpu(), network.learned_floats()),
      steps_(network.gpu(), 2 * sizeof(OptimizerStep)) {
  const std::vector<Segment> segments = list_segments(network);
  std::vector<uint8_t> tensors(network.learned_floats());
  for (const Segment& segment : segments) {
    for (size_t i = 0; i < static_cast<size_t>(segment.count); ++i) {
      tensors[segment.first + i * segment.stride] = segment.tensor;
    }
  }
  Context& context = network.context();
  tensors_ = context.uploaded(tensors);
  segments_ = context.uploaded(segments);
  segment_squares_ = {network.gpu(), segments.size()};
  clip_factors_ = context.uploaded(std::vector<float>(segments.back().tensor + 1, 1));
}

void GpuOptimizer::prepare_step(double learning_rate) {
  ++step_;
  const OptimizerStep first = settings_.step(learning_rate * settings_.input_gain, step_);
  std::visit(
      [&]<class Step>(const Step& others) {
        const std::array steps{std::get<Step>(first), others};
        network_.context().upload(std::span(steps), steps_.data());
      },
      settings_.step(learning_rate, step_));
}

void GpuOptimizer::step() const {
  Gpu& gpu = network_.gpu();
  if (network_.planes() > 1) {
    network_.apply_noise(nullptr, gradients(), gradients() + network_.layout().float_count);
  }
  if (settings_.clip != GradientClip::kNone) {
    const auto segments = static_cast<int>(segments_.size());
    gpu.reduce(Lane::kMain,
               SumSegmentSquares{segments_.data(), gradients(), segment_squares_.data()}, segments);
    gpu.reduce(Lane::kMain,
               FindClipFactors{segments_.data(), segments, segment_squares_.data(),
                               settings_.clip == GradientClip::kGlobal, settings_.max_gradient_norm,
                               clip_factors_.data()},
               static_cast<int>(clip_factors_.size()));
  }
  settings_.optimizer == Optimizer::kAdam ? optimize<AdamStep>() : optimize<RmsPropStep>();
}

template <class Step>
void GpuOptimizer::optimize() const {
  const Optimize<Step> kernel{reinterpret_cast<const Step*>(steps_.data()),
                              tensors_.data(),
                              clip_factors_.data(),
                              gradients(),
                              network_.learned(),
                              means_.data(),
                              squares_.data()};
  network_.gpu().launch(Lane::kMain, kernel, 1, static_cast<int>(network_.learned_floats()));
}

void GpuOptimizer::persist(Archive& archive) {
  const Architecture& architecture = network_.layout().architecture;
  archive(step_);
  Archive::require(step_ >= 0, "optimiser step");
  for (const Layer& layer : architecture.layers) {
    std::vector<uint32_t> batches_fired(ordered_units(layer));
    archive.bytes(std::as_writable_bytes(std::span(batches_fired)));
  }
  network_.persist_planes(archive, means_.data());
  network_.persist_planes(archive, squares_.data());
  for (size_t plane = 0; plane < network_.planes(); ++plane) {
    Weights idle_steps = architecture.zero_weights();
    persist_values(archive, idle_steps);
    if (!archive.loading()) continue;
    settings_.optimizer == Optimizer::kAdam ? wake_sleeping_weights<AdamStep>(idle_steps, plane)
                                            : wake_sleeping_weights<RmsPropStep>(idle_steps, plane);
  }
}

// The CPU's engine puts off the decay of moments that have no gradient; here nothing is put off.
template <class Step>
void GpuOptimizer::wake_sleeping_weights(const Weights& idle_steps, size_t plane) {
  for (const auto& [moments, decay] : {std::pair(means_.data(), Step::kMeanDecay),
                                       std::pair(squares_.data(), Step::kSquareDecay)}) {
    Weights tensors = network_.read_plane(moments, plane);
    for (size_t tensor = 0; tensor < tensors.size(); ++tensor) {
      for (size_t i = 0; const float idle : idle_steps[tensor].values) {
        Archive::require(idle >= 0 && idle <= kMaxIdleSteps, "optimiser state");
        float& moment = tensors[tensor].values[i++];
        if (idle > kStepsUntilAsleep) moment *= std::pow(decay, idle - kStepsUntilAsleep);
      }
    }
    network_.write_plane(tensors, moments, plane);
  }
}

}  // namespace qrush::cuda
