#pragma once

#include "device/cuda/optimizer.h"
#include "device/cuda/pass.h"

namespace qrush::cuda {

/// Training in stages, for a loss that the host computes. Q-learning takes a Learner instead.
class GpuTrainer final : public Trainer {
 public:
  GpuTrainer(GpuNetwork& network, const GpuNetwork& copy, const OptimizerSettings& settings)
      : network_(network), copy_(copy), pass_(copy, true), optimizer_(network, settings) {}

  std::span<const float> forward(Observations observations) override {
    return pass_.forward(observations);
  }

  void backward(std::span<const float> output_gradients) override {
    network_.context().upload(output_gradients, pass_.sweep().output_gradients());
    pass_.sweep().backward(copy_.parameters(), pass_.batch(), optimizer_.gradients());
  }

  Weights gradients() override { return network_.read_plane(optimizer_.gradients(), 0); }

  void apply(double learning_rate) override {
    optimizer_.prepare_step(learning_rate);
    optimizer_.step();
  }

  void persist(Sections& sections) override { optimizer_.persist(sections); }

 private:
  GpuNetwork& network_;
  const GpuNetwork& copy_;
  GpuPass pass_;
  GpuOptimizer optimizer_;
};

}  // namespace qrush::cuda
