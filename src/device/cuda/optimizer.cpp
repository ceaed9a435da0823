#include "device/cuda/optimizer.h"

#include <array>

#include "device/stored_state.h"

namespace qrush::cuda {
namespace {

std::vector<Segment> list_segments(const GpuNetwork& network) {
  const Layout& layout = network.layout();
  std::vector<Segment> segments;
  int tensor = 0;
  for (size_t plane = 0; plane < network.planes(); ++plane) {
    for (size_t i = 0; i < layout.layers.size(); ++i) {
      const Geometry& layer = layout.layers[i];
      if (layer.fan_in == 0) continue;
      const size_t first = plane * layout.float_count + layout.first_floats[i];
      for (size_t unit = 0; unit < static_cast<size_t>(layer.output.channels); ++unit) {
        segments.push_back({first + unit * layer.columns, layer.fan_in, 1, tensor});
      }
      segments.push_back({first + layer.fan_in, layer.output.channels, layer.columns, tensor + 1});
      tensor += 2;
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
  std::vector<uint16_t> tensors(network.learned_floats());
  for (const Segment& segment : segments) {
    for (size_t i = 0; i < static_cast<size_t>(segment.count); ++i) {
      tensors[segment.first + i * segment.stride] = segment.tensor;
    }
  }
  std::vector<uint8_t> meets_input(segments.back().tensor + 1);
  for (const Operation& operation : network.layout().architecture.operations) {
    if (operation.has_parameters() && operation.reads_input())
      meets_input[operation.first_tensor] = 1;
  }
  Context& context = network.context();
  meets_input_ = context.uploaded(meets_input);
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
        const std::array steps{others, std::get<Step>(first)};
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
  std::visit([&]<class Step>(const Step&) { optimize<Step>(); }, settings_.step(1, 1));
}

template <class Step>
void GpuOptimizer::optimize() const {
  const Optimize<Step> kernel{reinterpret_cast<const Step*>(steps_.data()),
                              meets_input_.data(),
                              tensors_.data(),
                              clip_factors_.data(),
                              gradients(),
                              network_.learned(),
                              means_.data(),
                              squares_.data()};
  network_.gpu().launch(Lane::kMain, kernel, 1, static_cast<int>(network_.learned_floats()));
}

void GpuOptimizer::persist(Sections& sections) {
  sections.required(kOptimizerSection, 1, [&](Archive& archive, int) {
    archive(step_);
    Archive::require(step_ >= 0, "optimiser step");
    network_.persist_planes(archive, means_.data());
    network_.persist_planes(archive, squares_.data());
  });
}

}  // namespace qrush::cuda
