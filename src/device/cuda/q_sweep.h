#pragma once

#include "device/cuda/sweep.h"
#include "device/update_queue.h"

namespace qrush::cuda {

/// A Sweep that reads its network as action values. Its methods only queue work.
class QSweep {
 public:
  /// A network that `learns` predicts for its samples' own actions, where its form makes a choice.
  QSweep(Gpu& gpu, const Layout& layout, const UpdateRule& rule, bool learns);

  /// Returns the predictions, as [state][predicted action][atom].
  const float* predict(Lane lane, const float* parameters, const FrameStacks& states,
                       const Sample* samples, int batch) const;
  int predicted_actions() const;

  struct Values {
    /// [state][action]
    const float* q;
    /// [state][action][atom]: Q again, or the distributions whose means it is.
    const float* values;
  };
  Values evaluate(Lane lane, const float* parameters, const FrameStacks& states, int batch) const;

  const Sweep& sweep() const { return sweep_; }

 private:
  bool pairs_with_actions() const { return rule_.form == NetworkForm::kStateAction; }
  int rows_per_state() const { return pairs_with_actions() ? predicted_actions() : 1; }

  Gpu& gpu_;
  const UpdateRule& rule_;
  bool learns_;
  int input_floats_;
  Sweep sweep_;
  /// Each is empty unless the rule calls for it.
  Array<float> pairs_;
  Array<float> combined_;
  Array<float> probabilities_;
  Array<float> q_;
};

}  // namespace qrush::cuda
