#pragma once

#include <array>

#include "objective/objective.h"
#include "objective/sample_loss.h"

namespace qrush {

/// All that a device has to know to make updates of Q.
struct UpdateRule {
  EnvSpec spec;
  NetworkForm form;
  Objective objective;
  LossRule loss;
  /// Of the largest batch.
  int batch_size;
  /// Whether the next batch is drawn by this one's errors, which therefore cannot wait.
  bool draws_by_errors = false;
  /// If not zero, so many transitions are drawn often enough under one target network for their
  /// values to be worth remembering.
  int64_t transitions_to_remember = 0;
};

inline std::span<const Reading> readings_of(Bootstrap bootstrap) {
  using enum Reading;
  static constexpr std::array kGreedy{kTargetOfNext};
  static constexpr std::array kDouble{kTargetOfNext, kOnlineOfNext};
  static constexpr std::array kMunchausen{kTargetOfNext, kTargetOfOwn};
  if (bootstrap == Bootstrap::kGreedy) return kGreedy;
  if (bootstrap == Bootstrap::kDouble) return kDouble;
  return bootstrap == Bootstrap::kMunchausen ? kMunchausen : std::span<const Reading>();
}

/// The update of Q, up to the derivatives that the backward pass takes. The CPU's `stages` do each
/// thing at once, and a GPU's queue it:
///
///     together(a, b)      does two things that do not depend on each other
///     values(reading)     gives BatchValues
///     predict()           gives the online network's outputs, and keeps what backward needs
///     for_each_sample(f)  calls f(i, 0) for each sample
template <class Stages>
void find_losses(const UpdateRule& rule, LossArrays arrays, Stages& stages) {
  const auto read_targets = [&] {
    for (const Reading reading : readings_of(rule.loss.bootstrap)) {
      arrays.readings[static_cast<size_t>(reading)] = stages.values(reading);
    }
  };
  stages.together(read_targets, [&] { arrays.outputs = stages.predict(); });
  std::visit(
      [&]<class Kind>(const Kind& objective) {
        stages.for_each_sample(FindLoss<Kind>{objective, rule.loss, arrays});
      },
      rule.objective);
}

}  // namespace qrush
