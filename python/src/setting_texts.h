#pragma once

#include <string>
#include <utility>
#include <vector>

#include "qrush/settings.h"

namespace qrush {

/// Settings as Python hands them over: each name, with its value as TOML.
using SettingTexts = std::vector<std::pair<std::string, std::string>>;

inline std::vector<Override> overrides_of(const SettingTexts& settings) {
  std::vector<Override> overrides;
  overrides.reserve(settings.size());
  for (const auto& [key, value] : settings) overrides.push_back({key, value});
  return overrides;
}

}  // namespace qrush
