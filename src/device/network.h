#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "base/random.h"
#include "base/thread_pool.h"
#include "device/learner.h"
#include "math/optimizers.h"
#include "nn/architecture.h"
#include "nn/input_scaling.h"
#include "nn/observations.h"
#include "qrush/config.h"

// The boundary between the algorithms and a device. It speaks of whole batches and of weights in
// PyTorch's layout, and leaves each device free to arrange its own memory and work.

namespace qrush {

class Network;

/// Runs a network forward. On the CPU, passes may run at once while the weights stand still; a
/// GPU's networks are used by one thread at a time.
class Pass {
 public:
  virtual ~Pass() = default;

  /// The outputs as [observation][output], valid until the next call. On the CPU each observation's
  /// outputs have the same bits whatever else is in the batch.
  virtual std::span<const float> forward(Observations observations) = 0;
};

struct OptimizerSettings {
  /// `number` counts from 1.
  OptimizerStep step(double learning_rate, int64_t number) const;

  Optimizer optimizer = Optimizer::kAdam;
  double epsilon = 1e-8;
  GradientClip clip = GradientClip::kNone;
  double max_gradient_norm = 0;
  /// Multiplies the learning rate of each weight that meets the input.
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

  /// Saves or restores the optimiser's state, as stored_state.h says.
  virtual void persist(Sections& sections) = 0;
};

/// A network's weights on a device. It outlives its passes.
class Network {
 public:
  virtual ~Network() = default;

  virtual Weights weights() const = 0;
  virtual void set_weights(const Weights& weights) = 0;

  /// It is neither saved nor copied with the weights. A learner's two networks must have the same.
  virtual void set_input_scaling(const InputScaling& scaling) = 0;

  /// Takes a model's tensors, which may include an origin.
  void set_model(Weights weights, const Input& input) {
    set_input_scaling(InputScaling::take_from(weights, input));
    set_weights(weights);
  }

  /// weights = tau * source + (1 - tau) * weights, for a source of the same architecture and
  /// device.
  virtual void move_towards(const Network& source, float tau) = 0;

  /// For a noisy network: passes use its weights plus this noise, until the next draw. Draw again
  /// after anything but `set_weights` has changed the weights. `weights` never includes noise.
  virtual void draw_noise(Random random) = 0;

  /// Restore a network before its trainer.
  virtual void persist(Sections& sections, const std::string& name) = 0;

  virtual std::unique_ptr<Pass> make_pass() const = 0;

  /// A trainer that finds its outputs and gradients with the weights of `copy`, and moves those of
  /// this network. `copy` has the same architecture and device, and no noise unless it is this one.
  virtual std::unique_ptr<Trainer> make_trainer_through(Network& copy,
                                                        const OptimizerSettings& settings) = 0;

  std::unique_ptr<Trainer> make_trainer(const OptimizerSettings& settings) {
    return make_trainer_through(*this, settings);
  }

  /// `target` has the same architecture and device, and is null if the rule does not bootstrap.
  virtual std::unique_ptr<Learner> make_learner(const UpdateRule& rule,
                                                const OptimizerSettings& settings,
                                                const Network* target, Learner::Report report) = 0;
};

/// Makes a network of zeros. With `noise_scale` its dense layers are noisy, and learn their noise's
/// scales from there.
using Device =
    std::function<std::unique_ptr<Network>(const Architecture&, std::optional<double> noise_scale)>;

/// Throws UsageError, with the reason, if there is no such device to use.
Device open_device(DeviceKind kind, ThreadPool& pool);

Device cpu_device(ThreadPool& pool);

/// Its results have the same bits for any size of `pool`.
std::unique_ptr<Network> make_cpu_network(const Architecture& architecture, ThreadPool& pool,
                                          std::optional<double> noise_scale = {});

}  // namespace qrush
