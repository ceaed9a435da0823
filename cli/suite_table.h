#pragma once

#include <string>

#include "suite_plan.h"

namespace qrush {

/// Each run's score, from its directory, and the set's index if all its runs are complete.
std::string suite_table(const SuitePlan& plan);

}  // namespace qrush
