#pragma once

#include <functional>
#include <span>
#include <vector>

#include "base/sections.h"
#include "device/batch.h"
#include "nn/weights.h"
#include "objective/update.h"

namespace qrush {

/// Makes the updates of a Q-network on one device, as objective/update.h describes them. What runs
/// when, and beside what, is its own business, and changes no result.
class Learner {
 public:
  /// Takes an update's mean loss and each of its samples' errors.
  using Report = std::function<void(float loss, std::span<const float> errors)>;

  virtual ~Learner() = default;

  /// What a replay is to fill. It holds no frames if the device has its own copy of them.
  virtual Batch& batch() = 0;

  /// Finds each sample's target, and how far Q is from it.
  virtual void find_targets() = 0;

  /// Begins to move Q toward those targets. The caller may play meanwhile: until `finish_update`,
  /// passes see the weights from before.
  virtual void begin_update(double learning_rate) = 0;

  /// Does nothing unless an update has begun. If the rule draws by errors, also reports it.
  virtual void finish_update() = 0;

  /// Reports the finished updates that have not been, in their order.
  virtual void report_updates() = 0;

  /// Those of the update that has begun, before clipping.
  virtual Weights gradients() = 0;

  /// As Trainer::persist, between updates.
  virtual void persist(Sections& sections) = 0;
};

void list_loss_samples(const Batch& batch, std::vector<LossSample>& samples);

/// Gives `report` the sum of one batch's losses. `errors` is working memory.
void report_losses(std::span<const PredictionLoss> losses, std::vector<float>& errors,
                   const Learner::Report& report);

}  // namespace qrush
