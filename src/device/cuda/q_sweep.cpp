#include "device/cuda/q_sweep.h"

namespace qrush::cuda {

QSweep::QSweep(Gpu& gpu, const Layout& layout, const UpdateRule& rule, bool learns)
    : gpu_(gpu),
      rule_(rule),
      learns_(learns),
      input_floats_(layout.layers.front().fan_in),
      sweep_(gpu, layout, rule.batch_size * rows_per_state(), learns) {
  const size_t pairs = static_cast<size_t>(rule.batch_size) * predicted_actions();
  if (pairs_with_actions()) pairs_ = {gpu, pairs * input_floats_};
  if (rule.dueling) combined_ = {gpu, pairs * rule.support.atoms};
  if (rule.support.atoms == 1 || learns) return;
  probabilities_ = {gpu, pairs * rule.support.atoms};
  q_ = {gpu, pairs};
}

int QSweep::predicted_actions() const {
  return learns_ && pairs_with_actions() ? 1 : rule_.spec.action_count();
}

const float* QSweep::predict(Lane lane, const float* parameters, const FrameStacks& states,
                             const Sample* samples, int batch) const {
  const int actions = rule_.spec.action_count();
  const int rows = batch * rows_per_state();
  if (pairs_with_actions()) {
    gpu_.launch(lane, PairWithActions{states, samples, actions, pairs_.data()}, rows,
                input_floats_);
    sweep_.forward(lane, parameters, reinterpret_cast<const uint8_t*>(pairs_.data()),
                   input_floats_ * sizeof(float), rows);
  } else {
    sweep_.forward(lane, parameters, states.bytes, states.stride_bytes, rows);
  }
  if (!rule_.dueling) return sweep_.outputs();
  gpu_.launch(lane,
              CombineDueling{sweep_.outputs(), actions, rule_.support.atoms, combined_.data()},
              batch, 1);
  return combined_.data();
}

QSweep::Values QSweep::evaluate(Lane lane, const float* parameters, const FrameStacks& states,
                                int batch) const {
  const float* predictions = predict(lane, parameters, states, nullptr, batch);
  if (rule_.support.atoms == 1) return {predictions, predictions};
  gpu_.launch(lane,
              ValueDistributions{predictions, rule_.support, probabilities_.data(), q_.data()}, 1,
              batch * rule_.spec.action_count());
  return {q_.data(), probabilities_.data()};
}

}  // namespace qrush::cuda
