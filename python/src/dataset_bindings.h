#pragma once

#include "gil.h"
#include "policy/env_source.h"

namespace qrush {

/// Lets `source` read and write data sets as its Gymnasium spaces have them, if it has such spaces,
/// and read `given` if that is not None. Call it with the GIL held.
EnvSource with_python_datasets(EnvSource source, nb::handle spaces, nb::handle given);

}  // namespace qrush
