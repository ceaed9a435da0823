#include "settings/budget.h"

#include <algorithm>
#include <cmath>

#include "settings/settings.h"

namespace qrush {
namespace {

// A faster machine or a quieter game must still run for its whole time.
constexpr int64_t kMostStepsPerExpectedStep = 20;

}  // namespace

void fit_schedules(Config& preset, int64_t steps) {
  const double ratio = static_cast<double>(steps) / static_cast<double>(preset.steps);
  const auto scale = [](int64_t& count, double factor) {
    if (count > 0) count = std::max<int64_t>(std::llround(static_cast<double>(count) * factor), 1);
  };
  scale(preset.epsilon_decay_steps, ratio);
  scale(preset.learning_rate_decay_starts, ratio);
  scale(preset.learning_rate_decay_steps, ratio);
  // A short run needs these sooner, but a long one gains nothing from having them later.
  scale(preset.learning_starts, std::min(std::sqrt(ratio), 1.0));
  scale(preset.target_update_every, std::min(std::sqrt(ratio), 1.0));
  preset.learning_starts = std::min(preset.learning_starts, steps / 5);
}

void fit_to_budget(Config& preset, double steps_per_second, std::span<const Assignment> users) {
  Config asked = preset;
  assign(asked, users);
  if (preset.learning_rate_end) {
    *preset.learning_rate_end *= std::min(asked.learning_rate / preset.learning_rate, 1.0);
  }
  if (!asked.time_limit_seconds || std::ranges::contains(users, "steps", &Assignment::key)) {
    return fit_schedules(preset, asked.steps);
  }
  const int64_t expected_steps = std::llround(*asked.time_limit_seconds * steps_per_second);
  constexpr int64_t kMostSteps = 1'000'000'000'000;
  fit_schedules(preset, std::min(expected_steps, kMostSteps));
  preset.steps = std::clamp(kMostStepsPerExpectedStep * expected_steps, preset.steps, kMostSteps);
}

void copy_fitted(const Config& from, Config& to) {
  to.epsilon_decay_steps = from.epsilon_decay_steps;
  to.learning_rate_decay_starts = from.learning_rate_decay_starts;
  to.learning_rate_decay_steps = from.learning_rate_decay_steps;
  to.learning_starts = from.learning_starts;
  to.target_update_every = from.target_update_every;
}

}  // namespace qrush
