#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "settings/setting_value.h"

namespace qrush {

struct Assignment {
  /// Within a table, the dotted path: "env.breakout.actions".
  std::string key;
  SettingValue value;
  /// Where it was written, to open an error message with: "a.toml, line 3: ". May be empty.
  std::string origin;
};

/// Throws UsageError, with `source` and the line, unless `text` is TOML.
std::vector<Assignment> parse_settings(std::string_view text, std::string_view source);

/// The TOML value that `text` spells, or else `text` itself.
SettingValue parse_setting_value(std::string_view text);

std::string format_setting_value(const SettingValue& value);

}  // namespace qrush
