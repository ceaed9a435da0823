#pragma once

#include "device/cuda/sweep.h"
#include "objective/update.h"

namespace qrush::cuda {

/// A Sweep that reads its network as the values of actions. Its methods only queue work.
class QSweep {
 public:
  /// A network that `learns` predicts for its samples' own actions, where its form makes a choice.
  QSweep(Gpu& gpu, const Layout& layout, const UpdateRule& rule, bool learns);

  /// The outputs, with a row for each state.
  Rows<const float> predict(Lane lane, const float* parameters, const FrameStacks& states,
                            const LossSample* samples, int batch) const;

  BatchValues values(Lane lane, const float* parameters, const FrameStacks& states,
                     int batch) const;

  const Sweep& sweep() const { return sweep_; }

 private:
  bool pairs_with_actions() const { return rule_.form == NetworkForm::kStateAction; }
  int rows_per_state() const {
    return pairs_with_actions() && !learns_ ? rule_.spec.action_count() : 1;
  }

  Gpu& gpu_;
  const UpdateRule& rule_;
  bool learns_;
  int input_floats_;
  size_t outputs_per_state_;
  Sweep sweep_;
  /// Each is empty unless it is needed.
  Array<float> pairs_;
  Array<float> values_;
  Array<float> q_;
};

}  // namespace qrush::cuda
