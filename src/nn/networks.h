#pragma once

#include "base/random.h"
#include "nn/architecture.h"
#include "qrush/config.h"
#include "qrush/env.h"

namespace qrush {

/// The network that `config` describes for an environment. It gives `outputs_per_action` numbers
/// for each action in turn; a state-action network for its one action, and an actor-critic for the
/// state too. Throws UsageError if it does not suit the environment.
Architecture build_network(const Config& config, const EnvSpec& spec, int outputs_per_action);

/// Random weights, drawn as `config` says.
Weights initial_weights(const Architecture& architecture, const Config& config, Random random);

}  // namespace qrush
