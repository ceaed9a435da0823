#pragma once

#include <vector>

#include "qrush/settings.h"
#include "settings/unused_settings.h"

namespace qrush {

/// The sources laid over each other, with each value checked alone. That is enough to make the
/// environment, whose profile may then change what the preset gives.
Config draft_config(const ConfigSources& sources);

/// Makes absolute the paths in settings, which are relative to `base`. A run records them so.
void locate_files(Config& config, const std::filesystem::path& base);

struct Resolution {
  Config config;
  /// Of the values that the user chose.
  std::vector<UnusedSetting> unused;
};

/// Throws UsageError as make_config does, but leaves it to the caller to refuse `unused`. The
/// paths in settings are relative to `base`.
Resolution resolve(const ConfigSources& sources, const std::filesystem::path& base = {});

/// A Config does not say who filled it in. These are the unused values that are neither their
/// setting's default nor the preset's.
std::vector<UnusedSetting> unused_by_hand(const Config& config, const EnvTraits& env);

/// `config`, with the defaults in place of those.
Config with_unused_reset(Config config, const EnvTraits& env);

}  // namespace qrush
