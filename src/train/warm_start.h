#pragma once

#include "settings/warm_settings.h"

namespace qrush {

/// A model for a run in environments of `spec`: as many of this one's weights as suit it, and new
/// ones for the rest. Throws UsageError if not even its body does.
Weights inherited_weights(const InitialModel& model, const Config& config, const EnvSpec& spec);

}  // namespace qrush
