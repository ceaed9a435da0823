#pragma once

#include <span>
#include <string_view>

#include "qrush/settings.h"
#include "settings/settings_toml.h"

namespace qrush {

/// Preset `name` of the generic family, fitted to an environment and to the steps that `users`
/// sets.
Config generic_preset(std::string_view name, const EnvProfile& profile,
                      std::span<const Assignment> users);

}  // namespace qrush
