#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace qrush {

/// What a user wrote for a setting, before its meaning is known.
struct SettingValue {
  using List = std::vector<SettingValue>;
  std::variant<bool, int64_t, double, std::string, List> held;
};

// Each gives nothing if `value` is not of its kind. All read quoted values too.

/// Also 2e6, "500k" and "2M".
std::optional<int64_t> as_count(const SettingValue& value);
std::optional<double> as_real(const SettingValue& value);
/// A number of seconds, or "90s", "30m", "1h30m", "2d".
std::optional<double> as_seconds(const SettingValue& value);
std::optional<bool> as_flag(const SettingValue& value);
/// In lower case, with "-" for "_".
std::optional<std::string> as_word(const SettingValue& value);
/// Also "64,64", and a single value as a list of one.
SettingValue::List as_list(const SettingValue& value);

}  // namespace qrush
