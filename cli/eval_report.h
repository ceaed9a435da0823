#pragma once

#include <string>

#include "qrush/policy.h"

namespace qrush {

// What `qrush eval` prints. For the rover, both include the learned and the exact Q table.

std::string eval_text(Policy& policy, const Evaluation& evaluation);
std::string eval_json(Policy& policy, const Evaluation& evaluation);

}  // namespace qrush
