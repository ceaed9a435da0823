#pragma once

#include "nn/architecture.h"
#include "qrush/config.h"
#include "qrush/env.h"

namespace qrush {

/// The host's memory that a run may come to use, apart from its replay, if no two positions of a
/// batch are equal. Throws UsageError, naming the largest part, if that much is not available.
uint64_t require_working_memory(const Config& config, const EnvSpec& spec, int envs,
                                const Architecture& architecture);

}  // namespace qrush
