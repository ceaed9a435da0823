#include "settings/offline_settings.h"

#include <algorithm>
#include <cmath>

#include "settings/presets.h"
#include "settings/settings.h"

namespace qrush {
namespace {

// A published preset keeps its recipe, with its periods counted in updates.
void count_in_updates(Config& config) {
  const double updates_per_step =
      config.updates_per_train / static_cast<double>(config.train_every);
  for (int64_t* steps : {&config.steps, &config.target_update_every,
                         &config.importance_anneal_steps, &config.learning_rate_decay_starts,
                         &config.learning_rate_decay_steps, &config.learning_rate_warmup_steps}) {
    const double updates = std::ceil(static_cast<double>(*steps) * updates_per_step);
    *steps = static_cast<int64_t>(updates);
  }
}

}  // namespace

void fit_to_dataset(Config& config, bool images, const IsChosen& is_chosen) {
  Config tuned = config;
  assign(tuned, preset_settings("shared", "offline", images ? "images" : "vectors"));
  tuned.learning_rate_decay_steps = is_chosen("steps") ? config.steps : tuned.steps;

  Config fitted = config;
  count_in_updates(fitted);
  if (fitted.target_update_every == 0) fitted.target_update_every = tuned.target_update_every;
  if (config.preset == kDefaultPreset) fitted = tuned;
  fitted.eval_every = 0;
  take_unless_chosen(config, fitted, is_chosen);
  switch_off_play(config, is_chosen);
}

void switch_off_play(Config& config, const IsChosen& is_chosen) {
  Config idle = config;
  idle.num_envs = idle.updates_per_train = idle.random_hold_max = 1;
  idle.train_every = 1;
  idle.learning_starts = 0;
  idle.target_update_on_episode_end = false;
  idle.epsilon_start = idle.epsilon_end = idle.novelty_bonus = 0;
  take_unless_chosen(config, idle, is_chosen);
}

}  // namespace qrush
