#include "settings/setting_value.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>

#include "base/suggest.h"

namespace qrush {
namespace {

using UnitTable = std::map<std::string, double>;

// The sum of the terms of `value`, each a number and the name of one of `units`.
std::optional<double> quantity(const SettingValue& value, const UnitTable& units) {
  if (const auto* whole = std::get_if<int64_t>(&value.held)) return static_cast<double>(*whole);
  if (const auto* real = std::get_if<double>(&value.held)) return *real;
  std::string text = as_word(value) ? std::get<std::string>(value.held) : "";
  std::erase(text, '_');

  std::optional<double> sum;
  const char* const end = text.data() + text.size();
  for (const char* at = text.data(); at != end;) {
    double number = 0;
    const auto [after_number, error] = std::from_chars(at, end, number);
    at = std::find_if(after_number, end, [](unsigned char c) { return std::isalpha(c) == 0; });
    const auto unit = units.find(lower_case({after_number, at}));
    // A bare number stands alone: "1h30" and "1.2.3" mean nothing certain.
    const bool bare = after_number == at;
    if (error != std::errc() || unit == units.end() || (bare && (sum || at != end))) return {};
    sum = sum.value_or(0) + number * unit->second;
  }
  return sum;
}

}  // namespace

std::optional<int64_t> as_count(const SettingValue& value) {
  if (const auto* whole = std::get_if<int64_t>(&value.held)) return *whole;
  const auto number = quantity(value, {{"", 1}, {"k", 1e3}, {"m", 1e6}, {"g", 1e9}});
  // Beyond 2^53 a double has lost digits. The tolerance lets "1.1k" be whole.
  if (!number || !(std::abs(*number) <= 0x1p53)) return {};
  if (std::abs(*number - std::round(*number)) > 1e-15 * std::abs(*number)) return {};
  return std::llround(*number);
}

std::optional<double> as_real(const SettingValue& value) { return quantity(value, {{"", 1}}); }

std::optional<double> as_seconds(const SettingValue& value) {
  return quantity(value, {{"", 1}, {"s", 1}, {"m", 60}, {"min", 60}, {"h", 3600}, {"d", 86400}});
}

std::optional<bool> as_flag(const SettingValue& value) {
  if (const auto* flag = std::get_if<bool>(&value.held)) return *flag;
  if (as_word(value) == "true" || as_count(value) == 1) return true;
  if (as_word(value) == "false" || as_count(value) == 0) return false;
  return {};
}

std::optional<std::string> as_word(const SettingValue& value) {
  const auto* text = std::get_if<std::string>(&value.held);
  if (text == nullptr) return {};
  std::string word = lower_case(*text);
  std::replace(word.begin(), word.end(), '_', '-');
  return word;
}

SettingValue::List as_list(const SettingValue& value) {
  if (const auto* list = std::get_if<SettingValue::List>(&value.held)) return *list;
  const auto* text = std::get_if<std::string>(&value.held);
  if (text == nullptr) return {value};
  constexpr std::string_view kSeparators = "[], ";
  SettingValue::List items;
  for (size_t at = text->find_first_not_of(kSeparators); at != std::string::npos;) {
    const size_t end = text->find_first_of(kSeparators, at);
    items.push_back({text->substr(at, end - at)});
    at = text->find_first_not_of(kSeparators, end);
  }
  return items;
}

}  // namespace qrush
