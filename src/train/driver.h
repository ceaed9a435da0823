#pragma once

#include "qrush/train.h"
#include "train/run_directory.h"
#include "train/training.h"

namespace qrush {

/// Advances `training` until something stops it, with logs and checkpoints in `directory`.
RunStatus drive(Training& training, const RunDirectory& directory, const Callbacks& callbacks);

}  // namespace qrush
