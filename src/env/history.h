#pragma once

#include <memory>

#include "env/env_group.h"
#include "qrush/config.h"

// An environment shows one frame at a time, and whoever acts in it stacks them. So the setting
// `history` has only to change what its spec says.

namespace qrush {

/// A `history` of one leaves an environment the one that its spec asks for.
EnvSpec with_history(const Config& config, EnvSpec spec);

std::unique_ptr<EnvGroup> with_history(const Config& config, std::unique_ptr<EnvGroup> envs);

}  // namespace qrush
