#pragma once

#include <span>
#include <string_view>

#include "qrush/settings.h"
#include "settings/settings_toml.h"

namespace qrush {

/// Convolutions that suit the size of an image.
std::vector<Convolution> convolutions_for(const EnvSpec& spec);

/// Preset `name` of the generic family, fitted to an environment and to the steps that `users`
/// sets.
Config generic_preset(std::string_view name, const EnvProfile& profile,
                      std::span<const Assignment> users);

/// What the preset that `config` names may have given it, for an environment and steps that are no
/// longer known.
std::vector<Config> generic_presets_like(const Config& config);

}  // namespace qrush
