#include "device/cuda/q_sweep.h"

namespace qrush::cuda {

QSweep::QSweep(Gpu& gpu, const Layout& layout, const UpdateRule& rule, bool learns)
    : gpu_(gpu),
      rule_(rule),
      learns_(learns),
      input_floats_(layout.architecture.input.frame.channels),
      outputs_per_state_(size_t(layout.architecture.output_count()) * rows_per_state()),
      sweep_(gpu, layout, rule.batch_size * rows_per_state(), learns) {
  const size_t states = rule.batch_size;
  if (pairs_with_actions()) pairs_ = {gpu, states * rows_per_state() * input_floats_};
  if (learns) return;
  values_ = {gpu, states * outputs_per_state_};
  q_ = {gpu, states * rule.spec.action_count()};
}

Rows<const float> QSweep::predict(Lane lane, const float* parameters, const FrameStacks& states,
                                  const LossSample* samples, int batch) const {
  const int rows = batch * rows_per_state();
  if (pairs_with_actions()) {
    const Matrix<float> pairs{pairs_.data(), input_floats_};
    gpu_.launch(lane, PairWithActions{states, samples, rule_.spec.action_count(), pairs}, rows,
                input_floats_);
    sweep_.forward(lane, parameters, reinterpret_cast<const uint8_t*>(pairs_.data()),
                   input_floats_ * sizeof(float), rows);
  } else {
    sweep_.forward(lane, parameters, states.bytes, states.stride_bytes, rows);
  }
  return {sweep_.outputs(), outputs_per_state_};
}

BatchValues QSweep::values(Lane lane, const float* parameters, const FrameStacks& states,
                           int batch) const {
  const float* outputs = predict(lane, parameters, states, nullptr, batch).first;
  const int actions = rule_.spec.action_count();
  std::visit(
      [&]<class Kind>(const Kind& objective) {
        gpu_.launch(lane, ReadValue<Kind>{objective, outputs, values_.data(), q_.data()},
                    batch * actions, 1);
      },
      rule_.objective);
  return {{q_.data(), size_t(actions)}, {values_.data(), outputs_per_state_}};
}

}  // namespace qrush::cuda
