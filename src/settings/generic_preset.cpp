#include "settings/generic_preset.h"

#include <algorithm>
#include <cmath>

#include "settings/presets.h"
#include "settings/settings.h"

namespace qrush {
namespace {

constexpr int64_t kMaxDefaultReplayBytes = int64_t{2} << 30;
constexpr int kLeastPictureSide = 16;

// The name of the preset's table for such observations.
std::string_view observation_kind(const EnvProfile& profile) {
  if (profile.spec.kind == EnvSpec::Kind::kImage) {
    return std::min(profile.spec.height, profile.spec.width) < kLeastPictureSide ? "grids"
                                                                                 : "images";
  }
  return profile.discrete ? "discrete" : "vectors";
}

// A preset's schedules are written for its own `steps`.
void fit_schedules(Config& config, int64_t steps) {
  const double ratio = static_cast<double>(steps) / static_cast<double>(config.steps);
  const auto scale = [](int64_t& count, double factor) {
    if (count > 0) count = std::max<int64_t>(std::llround(static_cast<double>(count) * factor), 1);
  };
  scale(config.epsilon_decay_steps, ratio);
  scale(config.learning_rate_decay_steps, ratio);
  // A short run needs these sooner, but a long one gains nothing from having them later.
  scale(config.learning_starts, std::min(std::sqrt(ratio), 1.0));
  scale(config.target_update_every, std::min(std::sqrt(ratio), 1.0));
  config.learning_starts = std::min(config.learning_starts, steps / 5);
}

}  // namespace

// Each stack leaves a map of a few cells a side for the dense layer.
std::vector<Convolution> convolutions_for(const EnvSpec& spec) {
  const int side = std::min(spec.height, spec.width);
  if (side >= 128) return {{32, 8, 4}, {64, 4, 2}, {64, 4, 2}, {64, 3, 1}};
  if (side >= 48) return {{32, 8, 4}, {64, 4, 2}, {64, 3, 1}};
  if (side >= kLeastPictureSide) return {{16, 4, 2}, {32, 4, 2}};
  if (side >= 5) return {{16, 3, 1}};
  return {};
}

Config generic_preset(std::string_view name, const EnvProfile& profile,
                      std::span<const Assignment> users) {
  Config config;
  assign(config, preset_settings(kGenericFamily, name, observation_kind(profile)));
  if (profile.turn_based) assign(config, preset_settings("shared", "turn-based", name));
  Config asked = config;
  assign(asked, users);
  fit_schedules(config, asked.steps);

  if (!asked.scale_observations) config.input_gain = profile.input_gain;
  if (profile.spec.kind == EnvSpec::Kind::kImage) {
    config.convolutions = convolutions_for(profile.spec);
    // The lines of a board are longer than one small kernel.
    if (profile.turn_based && config.convolutions.size() == 1) {
      config.convolutions = {{32, 3, 1}, {64, 3, 1}};
    }
  }
  const auto frame_bytes = std::max<int64_t>(static_cast<int64_t>(profile.spec.frame_bytes()), 1);
  config.replay_capacity = std::min(config.replay_capacity, kMaxDefaultReplayBytes / frame_bytes);
  return config;
}

std::vector<Config> generic_presets_like(const Config& config) {
  std::vector<Config> presets;
  for (const std::string_view kind : {"vectors", "discrete", "grids", "images"}) {
    Config& preset = presets.emplace_back();
    assign(preset, preset_settings(kGenericFamily, config.preset, kind));
    // These are fitted, and so may have come out as anything.
    preset.epsilon_decay_steps = config.epsilon_decay_steps;
    preset.learning_rate_decay_steps = config.learning_rate_decay_steps;
    preset.learning_starts = config.learning_starts;
    preset.target_update_every = config.target_update_every;
    preset.replay_capacity = config.replay_capacity;
  }
  return presets;
}

}  // namespace qrush
