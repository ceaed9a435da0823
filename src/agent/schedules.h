#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "qrush/config.h"

// Everything that varies over a run is a function of the step count alone, so it is the same for
// any number of environments, after a resume, and when a run is extended.

namespace qrush {

/// How many multiples of `period` lie in (after, until]. A period of zero has none.
inline int64_t times_due(int64_t period, int64_t after, int64_t until) {
  return period == 0 || until <= after ? 0 : until / period - after / period;
}

inline double linear_schedule(double start, double end, int64_t step, int64_t duration) {
  if (step >= duration) return end;
  return std::lerp(start, end, static_cast<double>(step) / static_cast<double>(duration));
}

inline double epsilon_at(const Config& config, int64_t step) {
  if (step < config.epsilon_decay_starts) return config.epsilon_start;
  step -= config.epsilon_decay_starts;
  if (config.epsilon_schedule == EpsilonSchedule::kExponential) {
    const double decay = std::pow(config.epsilon_decay_rate, static_cast<double>(step));
    return std::max(config.epsilon_start * decay, config.epsilon_end);
  }
  return linear_schedule(config.epsilon_start, config.epsilon_end, step,
                         config.epsilon_decay_steps);
}

inline double importance_exponent_at(const Config& config, int64_t step) {
  return linear_schedule(config.importance_exponent, 1, step, config.importance_anneal_steps);
}

/// A new optimiser knows no gradient's usual size, so its first steps would move every weight.
inline double warmup_share_at(const Config& config, int64_t step) {
  if (config.learning_rate_warmup_steps == 0) return 1;
  const bool waits = config.algorithm == Algorithm::kDqn || config.algorithm == Algorithm::kFittedQ;
  return linear_schedule(0, 1, std::max<int64_t>(step - (waits ? config.learning_starts : 0), 0),
                         config.learning_rate_warmup_steps);
}

inline double learning_rate_at(const Config& config, int64_t step) {
  return warmup_share_at(config, step) *
         linear_schedule(config.learning_rate,
                         config.learning_rate_end.value_or(config.learning_rate),
                         std::max<int64_t>(step - config.learning_rate_decay_starts, 0),
                         config.learning_rate_decay_steps);
}

}  // namespace qrush
