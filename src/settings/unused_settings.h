#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "qrush/env.h"
#include "settings/conditions.h"

namespace qrush {

/// A setting whose value would have no effect on a run.
struct UnusedSetting {
  std::string key;
  /// The whole message for its user.
  std::string reason;
};

/// Those of `config`, whoever gave them. A value is not among them if it switches its feature off,
/// or says what happens anyway.
std::vector<UnusedSetting> unused_settings(const Config& config, const EnvTraits& env);

/// Throws UsageError with their reasons, if there are any.
void refuse(std::span<const UnusedSetting> unused);

/// Those of a native environment; for any other name, what `spec` shows if it is known.
EnvTraits traits_of(const Config& config, const std::optional<EnvSpec>& spec);

/// Those of an environment that a C++ caller makes, whatever its label.
EnvTraits traits_of_custom(const EnvSpec& spec);

}  // namespace qrush
