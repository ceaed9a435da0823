#pragma once

#include <string>

namespace qrush {

/// Each family of native environments, with its presets.
std::string environment_listing();

}  // namespace qrush
