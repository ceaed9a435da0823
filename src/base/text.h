#pragma once

#include <array>
#include <charconv>
#include <cmath>
#include <concepts>
#include <format>
#include <string>
#include <string_view>
#include <utility>

namespace qrush {

std::string formatted_from(std::string_view pattern, std::format_args arguments);

/// std::format, with its formatters compiled once instead of for seconds in every file.
template <class... Arguments>
std::string formatted(std::format_string<const Arguments&...> pattern,
                      const Arguments&... arguments) {
  return formatted_from(pattern.get(), std::make_format_args(arguments...));
}

template <class Range>
std::string join(const Range& items, std::string_view separator) {
  std::string text;
  for (std::string_view before; const auto& item : items) {
    text += formatted("{}{}", std::exchange(before, separator), item);
  }
  return text;
}

/// The fewest digits that give `value` back. Unlike std::format it writes 100000 and 0.0001 out,
/// as people and spreadsheets expect, and keeps exponents for the very large and the very small.
template <std::floating_point Real>
std::string number_text(Real value) {
  const Real size = std::abs(value);
  const bool plain = size == 0 || (size >= Real(1e-4) && size < Real(1e16));
  std::array<char, 32> digits{};
  const auto written =
      std::to_chars(digits.begin(), digits.end(), value,
                    plain ? std::chars_format::fixed : std::chars_format::scientific);
  return {digits.begin(), written.ptr};
}

}  // namespace qrush
