#pragma once

#include "agent/agent.h"

namespace qrush {

/// Makes one update of the agent that `config` describes, on `device` and on the CPU, from the same
/// random experience. Throws Error if they move the weights differently.
void require_agreement(const Device& device, const Config& config, const EnvSpec& spec,
                       ThreadPool& pool);

}  // namespace qrush
