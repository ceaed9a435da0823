#pragma once

#include <memory>
#include <optional>
#include <span>

#include "base/thread_pool.h"
#include "nn/architecture.h"
#include "nn/observations.h"
#include "qrush/archive.h"

// The boundary between the algorithms and a device. It speaks of whole batches and of weights in
// PyTorch's layout, and leaves each device free to arrange its own memory and work.

namespace qrush {

/// Runs a network forward. Passes of one network may run at once while its weights stand still.
class Pass {
 public:
  virtual ~Pass() = default;

  /// The outputs as [observation][output], valid until the next call. Each observation's outputs
  /// have the same bits whatever else is in the batch.
  virtual std::span<const float> forward(Observations observations) = 0;
};

struct OptimizerSettings {
  Optimizer optimizer = Optimizer::kAdam;
  double epsilon = 1e-8;
  GradientClip clip = GradientClip::kNone;
  double max_gradient_norm = 0;
  /// Multiplies the learning rate of the first layer's weight.
  double input_gain = 1;
};

/// A pass that can also learn: forward, backward, apply. Only `apply` changes the weights.
class Trainer : public Pass {
 public:
  /// Takes the loss's derivatives with respect to the last forward pass's outputs.
  virtual void backward(std::span<const float> output_gradients) = 0;

  /// The gradients that `backward` found, before clipping.
  virtual Weights gradients() = 0;

  /// Clips the gradients and takes one optimiser step.
  virtual void apply(double learning_rate) = 0;

  /// Saves or restores the optimiser's state, in a form that is the same on every device.
  virtual void persist(Archive& archive) = 0;
};

/// A network's weights on a device. It outlives its passes.
class Network {
 public:
  virtual ~Network() = default;

  virtual Weights weights() const = 0;
  virtual void set_weights(const Weights& weights) = 0;

  /// weights = tau * source + (1 - tau) * weights, for a source of the same architecture and
  /// device.
  virtual void move_towards(const Network& source, float tau) = 0;

  /// For a noisy network: passes use its weights plus this noise, until the next draw. Draw again
  /// after anything but `set_weights` has changed the weights. `weights` never includes noise.
  virtual void draw_noise(Random random) = 0;

  /// Restore a network before its trainer.
  virtual void persist(Archive& archive) = 0;

  virtual std::unique_ptr<Pass> make_pass() const = 0;
  virtual std::unique_ptr<Trainer> make_trainer(const OptimizerSettings& settings) = 0;
};

/// A network of zeros on the CPU. Its results have the same bits for any size of `pool`.
/// With `noise_scale` its dense layers are noisy, and learn their noise's scales from there.
std::unique_ptr<Network> make_cpu_network(const Architecture& architecture, ThreadPool& pool,
                                          std::optional<double> noise_scale = {});

}  // namespace qrush
