#pragma once

#include <string>

#include "policy/env_source.h"
#include "replay/play_log.h"

namespace qrush {

/// The data set that the setting `dataset` names, as play in environments of `spec` from `source`.
/// Throws UsageError, naming the array, if one is missing or of the wrong length, shape or range.
PlayLog read_dataset(const std::string& dataset, const EnvSource& source, const EnvSpec& spec);

}  // namespace qrush
