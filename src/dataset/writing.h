#pragma once

#include "policy/env_source.h"
#include "qrush/dataset.h"
#include "replay/play_log.h"

namespace qrush {

/// Writes play in environments from `source` as a data set.
void write_dataset(const PlayLog& play, std::span<const int> action_numbers,
                   const EnvSource& source, const FilePath& file);

/// As the public function, with `source` in place of `options.env`.
Evaluation record(Policy& policy, const std::filesystem::path& file, const RecordOptions& options,
                  const EnvSource& source);

}  // namespace qrush
