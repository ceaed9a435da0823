#pragma once

#include "qrush/train.h"
#include "train/run_directory.h"
#include "train/run_log.h"
#include "train/training.h"

namespace qrush {

/// Advances `training` until something stops it, with logs and checkpoints in `directory`.
RunStatus drive(Training& training, const RunDirectory& directory, RunLog& log,
                const Callbacks& callbacks);

}  // namespace qrush
