#include "settings/generic_preset.h"

#include <algorithm>
#include <cmath>

#include "settings/budget.h"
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
    copy_fitted(config, preset);
    preset.replay_capacity = config.replay_capacity;
  }
  return presets;
}

}  // namespace qrush
