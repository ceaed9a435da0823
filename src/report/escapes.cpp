#include "report/escapes.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/text.h"

namespace qrush {
namespace {

std::string valid_utf8(std::string_view text) {
  using nlohmann::json;
  return json::parse(json(text).dump(-1, ' ', false, json::error_handler_t::replace));
}

std::string replaced(std::string text, std::string_view old, std::string_view by) {
  for (size_t at = 0; (at = text.find(old, at)) != std::string::npos; at += by.size()) {
    text.replace(at, old.size(), by);
  }
  return text;
}

}  // namespace

std::string xml_text(std::string_view text) {
  std::string xml = valid_utf8(text);
  std::ranges::replace_if(xml, [](unsigned char c) { return c < ' '; }, ' ');
  using Escape = std::pair<std::string_view, std::string_view>;
  for (const auto& [old, by] : {Escape{"&", "&amp;"},
                                {"<", "&lt;"},
                                {">", "&gt;"},
                                {"\uFFFE", "\uFFFD"},
                                {"\uFFFF", "\uFFFD"}}) {
    xml = replaced(std::move(xml), old, by);
  }
  return xml;
}

std::string csv_cell(std::string_view text) {
  const size_t first = text.find_first_not_of(" \t\r\n");
  const bool is_formula = first != text.npos && std::string_view("=+-@").contains(text[first]);
  return formatted("\"{}{}\"", is_formula ? "'" : "", replaced(valid_utf8(text), "\"", "\"\""));
}

std::string csv_cell(double number) {
  return std::isnan(number) ? "" : formatted("{:.12g}", number);
}

}  // namespace qrush
