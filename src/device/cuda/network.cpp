#include "device/cuda/network.h"

#include "device/cuda/pass.h"
#include "device/cuda/trainer.h"

namespace qrush::cuda {

Device device_on(std::shared_ptr<Gpu> gpu) {
  return [context = std::make_shared<Context>(std::move(gpu))](const Architecture& architecture,
                                                               std::optional<double> noise_scale) {
    return std::make_unique<GpuNetwork>(context, architecture, noise_scale);
  };
}

GpuNetwork::GpuNetwork(std::shared_ptr<Context> context, const Architecture& architecture,
                       std::optional<double> noise_scale)
    : context_(std::move(context)),
      layout_(architecture),
      noise_(noise_scale ? std::optional<Noise>(architecture) : std::nullopt),
      learned_(gpu(), planes() * layout_.float_count) {
  const InputScaling plain(architecture.input);
  const size_t floats = plain.centres.size();
  scaling_ = {gpu(), 1 + 2 * floats};
  layout_.scaling = {scaling_.data() + 1, scaling_.data() + 1 + floats, scaling_.data()};
  GpuNetwork::set_input_scaling(plain);
  if (!noise_scale) return;
  noise_factors_ = {gpu(), noise_->factors().size()};
  noisy_ = {gpu(), layout_.float_count};
  write_plane(initial_noise_scales(architecture, *noise_scale), learned(), 1);
}

Weights GpuNetwork::read_plane(const float* packed, size_t plane) const {
  return layout_.unpack(
      context_->download(packed + plane * layout_.float_count, layout_.float_count));
}

void GpuNetwork::write_plane(const Weights& tensors, float* packed, size_t plane) const {
  const std::vector<float> values = layout_.pack(tensors);
  context_->upload(std::span(values), packed + plane * layout_.float_count);
}

void GpuNetwork::persist_planes(Archive& archive, float* packed) const {
  for (size_t plane = 0; plane < planes(); ++plane) {
    Weights tensors = read_plane(packed, plane);
    persist_values(archive, tensors);
    if (archive.loading()) write_plane(tensors, packed, plane);
  }
}

void GpuNetwork::copy_plane(const float* from, float* to) const {
  gpu().copy(Lane::kMain, from, layout_.float_count * sizeof(float), to);
}

void GpuNetwork::set_weights(const Weights& weights) {
  layout_.architecture.check(weights);
  write_plane(weights, learned(), 0);
  if (noise_) copy_plane(learned(), noisy_.data());
}

void GpuNetwork::set_input_scaling(const InputScaling& scaling) {
  std::vector<float> values{scaling.pixel_gain};
  values.append_range(scaling.centres);
  values.append_range(scaling.gains);
  context_->upload(std::span(values), scaling_.data());
}

void GpuNetwork::move_towards(const Network& source, float tau) {
  const float* from = dynamic_cast<const GpuNetwork&>(source).learned();
  if (tau == 1) return gpu().copy(Lane::kMain, from, learned_.size_bytes(), learned());
  gpu().launch(Lane::kMain, Blend{from, tau, learned()}, 1, static_cast<int>(learned_floats()));
}

void GpuNetwork::draw_noise(Random random) {
  if (!noise_) return;
  noise_->draw(random);
  context_->upload(noise_->factors(), noise_factors_.data());
  copy_plane(learned(), noisy_.data());  // For the other layers.
  apply_noise(learned(), learned() + layout_.float_count, noisy_.data());
}

void GpuNetwork::apply_noise(const float* offsets, const float* values, float* result) const {
  for (size_t i = 0; i < layout_.layers.size(); ++i) {
    if (!layout_.architecture.operations[i].is_dense()) continue;
    const Geometry& layer = layout_.layers[i];
    const size_t first = layout_.first_floats[i];
    const ApplyNoise kernel{layer.columns,
                            noise_factors_.data() + noise_->first_input(i),
                            noise_factors_.data() + noise_->first_output(i),
                            offsets == nullptr ? nullptr : offsets + first,
                            values + first,
                            result + first};
    gpu().launch(Lane::kMain, kernel, layer.output.channels, layer.fan_in + 1);
  }
}

void GpuNetwork::freeze_for_passes() {
  if (frozen_.size() == 0) frozen_ = {gpu(), layout_.float_count};
  copy_plane(parameters(), frozen_.data());
  gpu().follow(Lane::kActing, Lane::kMain);
  beside_ = true;
}

void GpuNetwork::persist(Sections& sections, const std::string& name) {
  sections.required(name, 1, [&](Archive& archive, int) { persist_planes(archive, learned()); });
  if (sections.loading()) layout_.architecture.check(weights());
}

std::unique_ptr<Pass> GpuNetwork::make_pass() const {
  return std::make_unique<GpuPass>(*this, false);
}

std::unique_ptr<Trainer> GpuNetwork::make_trainer_through(Network& copy,
                                                          const OptimizerSettings& settings) {
  return std::make_unique<GpuTrainer>(*this, dynamic_cast<const GpuNetwork&>(copy), settings);
}

}  // namespace qrush::cuda
