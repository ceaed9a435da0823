#pragma once

#include <functional>
#include <string_view>

#include "settings/schema.h"

namespace qrush {

/// Whether the user gave a setting, so that nothing else may change it.
using IsChosen = std::function<bool(std::string_view key)>;

inline bool nothing_is_chosen(std::string_view /*key*/) { return false; }

/// Gives `config` the values of `from`, but for those that are chosen.
inline void take_unless_chosen(Config& config, const Config& from, const IsChosen& is_chosen) {
  for (const Setting& setting : all_settings()) {
    if (!is_chosen(setting.key)) setting.set(config, setting.get(from));
  }
}

}  // namespace qrush
