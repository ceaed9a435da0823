#pragma once

#include <functional>
#include <optional>
#include <span>

#include "device/batch.h"
#include "math/categorical.h"
#include "qrush/config.h"
#include "qrush/env.h"

namespace qrush {

/// What a device has to know to make a whole DQN update by itself.
struct UpdateRule {
  EnvSpec spec;
  /// Of the largest batch.
  int batch_size;
  NetworkForm form;
  bool dueling;
  Support support;
  bool double_q;
  Loss loss;
  /// Set only where it applies.
  std::optional<float> mask_margin;
};

/// DQN's updates on a device that works while the host goes on. Each is the stages of Dqn::update,
/// made of the same functions of math/.
class UpdateQueue {
 public:
  /// Takes an update's mean loss and each of its samples' errors.
  using Report = std::function<void(float loss, std::span<const float> errors)>;

  virtual ~UpdateQueue() = default;

  /// Starts an update on a batch that names its frames. Passes that `meanwhile` makes, if it is
  /// given, run beside the update and see the weights from before it.
  virtual void push(const Batch& batch, double learning_rate,
                    const std::function<void()>& meanwhile) = 0;

  /// Whether `finish` has to come before another `push`.
  virtual bool full() const = 0;

  /// Waits for the updates that were pushed, and reports each in turn. Within `meanwhile` it leaves
  /// out the one that is running, and so waits no longer than a pass would.
  virtual void finish(const Report& report) = 0;

  /// For when the replay has been restored, so that the same ids name other frames.
  virtual void forget_frames() = 0;
};

}  // namespace qrush
