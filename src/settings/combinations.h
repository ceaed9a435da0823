#pragma once

#include "qrush/config.h"

namespace qrush {

/// Throws UsageError for settings that contradict each other, wherever they came from.
void require_compatible(const Config& config);

}  // namespace qrush
