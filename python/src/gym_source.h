#pragma once

#include "gil.h"
#include "policy/env_source.h"

namespace qrush {

/// The environments of a qrush._environments.Source. Call it with the GIL held; what it returns
/// takes the GIL when it needs it, and runs Python only on the thread that trains or evaluates.
///
/// With `policy`, they pass for the environment that it was trained on, or UsageError is thrown.
EnvSource gym_source(nb::handle source, std::atomic<bool>* interrupted = nullptr,
                     const Policy* policy = nullptr);

}  // namespace qrush
