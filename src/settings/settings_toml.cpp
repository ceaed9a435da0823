#include "settings/settings_toml.h"

#include <toml++/toml.h>

#include <sstream>

#include "base/text.h"
#include "qrush/error.h"

namespace qrush {
namespace {

// The library nests a table for each dot of a key without limit, and recurses through them.
constexpr int kMaxDotsInLine = 200;

std::string format_toml_node(const toml::node& node) {
  std::ostringstream text;
  text << toml::toml_formatter(node, toml::format_flags::allow_unicode_strings);
  return text.str();
}

SettingValue from_toml_node(const toml::node& node) {
  if (const auto* flag = node.as_boolean()) return {flag->get()};
  if (const auto* whole = node.as_integer()) return {whole->get()};
  if (const auto* real = node.as_floating_point()) return {real->get()};
  if (const auto* text = node.as_string()) return {text->get()};
  if (const auto* array = node.as_array()) {
    SettingValue::List items;
    for (const toml::node& item : *array) items.push_back(from_toml_node(item));
    return {items};
  }
  // No setting takes a date or a table, so this is seen only in the message that refuses it.
  return {format_toml_node(node)};
}

void flatten_table(const toml::table& table, const std::string& prefix, std::string_view source,
                   std::vector<Assignment>& assignments) {
  for (const auto& [key, node] : table) {
    const std::string path = prefix + std::string(key.str());
    if (const auto* nested = node.as_table()) {
      flatten_table(*nested, path + ".", source, assignments);
    } else {
      assignments.push_back({path, from_toml_node(node),
                             formatted("{}, line {}: ", source, node.source().begin.line)});
    }
  }
}

}  // namespace

std::vector<Assignment> parse_settings(std::string_view text, std::string_view source) {
  int dots = 0;
  for (const char c : text) {
    dots = c == '\n' ? 0 : dots + (c == '.' ? 1 : 0);
    if (dots > kMaxDotsInLine) throw UsageError(formatted("{}: a line has too many dots", source));
  }
  try {
    std::vector<Assignment> assignments;
    flatten_table(toml::parse(text), "", source, assignments);
    return assignments;
  } catch (const toml::parse_error& error) {
    throw UsageError(formatted(
        "{}, line {}: {} (settings are TOML in UTF-8, where text such as \"2M\" needs quotes)",
        source, error.source().begin.line, error.description()));
  }
}

SettingValue parse_setting_value(std::string_view text) try {
  const std::vector<Assignment> parsed = parse_settings(formatted("value = {}", text), "");
  if (parsed.size() == 1 && parsed[0].key == "value") return parsed[0].value;
  return {std::string(text)};
} catch (const UsageError&) {
  return {std::string(text)};  // A shell removes quotes, so text usually arrives without them.
}

std::string format_setting_value(const SettingValue& value) {
  return std::visit(
      []<class T>(const T& held) -> std::string {
        if constexpr (std::is_same_v<T, SettingValue::List>) {
          std::vector<std::string> items;
          items.reserve(held.size());
          for (const SettingValue& item : held) items.push_back(format_setting_value(item));
          return formatted("[{}]", join(items, ", "));
        } else if constexpr (std::is_same_v<T, std::string>) {
          return format_toml_node(toml::value<std::string>(held));
        } else if constexpr (std::is_same_v<T, double>) {
          return number_text(held);
        } else {
          return formatted("{}", held);
        }
      },
      value.held);
}

}  // namespace qrush
