#pragma once

#include <optional>

#include "device/cuda/context.h"
#include "device/cuda/layout.h"
#include "device/network.h"
#include "device/noise.h"

namespace qrush::cuda {

Device device_on(std::shared_ptr<Gpu> gpu);

class GpuNetwork final : public Network {
 public:
  GpuNetwork(std::shared_ptr<Context> context, const Architecture& architecture,
             std::optional<double> noise_scale);

  Weights weights() const override { return read_plane(learned(), 0); }
  void set_weights(const Weights& weights) override;
  void set_input_scaling(const InputScaling& scaling) override;
  void move_towards(const Network& source, float tau) override;
  void draw_noise(Random random) override;
  void persist(Sections& sections, const std::string& name) override;
  std::unique_ptr<Pass> make_pass() const override;
  std::unique_ptr<Trainer> make_trainer_through(Network& copy,
                                                const OptimizerSettings& settings) override;
  std::unique_ptr<Learner> make_learner(const UpdateRule& rule, const OptimizerSettings& settings,
                                        const Network* target, Learner::Report report) override;

  Context& context() const { return *context_; }
  Gpu& gpu() const { return context_->gpu(); }
  const Layout& layout() const { return layout_; }

  /// The weights and then, for a noisy network, the scales of their noise: two planes.
  float* learned() const { return learned_.data(); }
  size_t planes() const { return noise_ ? 2 : 1; }
  size_t learned_floats() const { return learned_.size(); }
  /// What the network computes with: the weights, with their noise if they have any.
  const float* parameters() const { return noise_ ? noisy_.data() : learned(); }

  /// Of any array that is laid out like `learned`.
  Weights read_plane(const float* packed, size_t plane) const;
  void write_plane(const Weights& tensors, float* packed, size_t plane) const;
  void persist_planes(Archive& archive, float* packed) const;

  /// Queues result = offsets + values * noise for each dense layer; all are single planes.
  void apply_noise(const float* offsets, const float* values, float* result) const;

  /// Until `thaw`, passes go by a copy of the present weights, and so need not wait for a change
  /// that is queued next.
  void freeze_for_passes();
  void thaw() { beside_ = false; }

  /// Where passes run at present, and with what.
  Lane pass_lane() const { return beside_ ? Lane::kActing : Lane::kMain; }
  const float* pass_parameters() const { return beside_ ? frozen_.data() : parameters(); }

 private:
  void copy_plane(const float* from, float* to) const;

  std::shared_ptr<Context> context_;
  Layout layout_;
  std::optional<Noise> noise_;
  Array<float> learned_;
  /// The pixels' gain, the centres and the gains.
  Array<float> scaling_;
  Array<float> noise_factors_;
  Array<float> noisy_;
  Array<float> frozen_;
  bool beside_ = false;
};

}  // namespace qrush::cuda
