#include "device/learner.h"

namespace qrush {

void list_loss_samples(const Batch& batch, std::vector<LossSample>& samples) {
  samples.resize(batch.size());
  for (int i = 0; i < batch.size(); ++i) {
    samples[i] = {batch.samples[i].reward, batch.samples[i].discount, batch.share(i),
                  batch.actions[i]};
  }
}

void report_losses(std::span<const PredictionLoss> losses, std::vector<float>& errors,
                   const Learner::Report& report) {
  float mean = 0;
  errors.resize(losses.size());
  for (size_t i = 0; i < losses.size(); ++i) {
    mean += losses[i].value;
    errors[i] = losses[i].error;
  }
  report(mean, errors);
}

}  // namespace qrush
