#pragma once

#include "command.h"

namespace qrush {

/// Trains what is unfinished of a set of games, on threads of this process, and prints its scores.
ExitStatus run_suite(const Arguments& arguments, const CommandContext& context);

}  // namespace qrush
