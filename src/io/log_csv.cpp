#include "io/log_csv.h"

#include <algorithm>

#include "base/suggest.h"

namespace qrush {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

char separator_of(std::string_view beginning) {
  const std::string text = lower_case(beginning);
  const size_t name = text.find("seconds");
  const size_t after = text.find_first_of(",;\t\r\n", name);
  const bool ends_line =
      after != std::string::npos && std::string_view("\r\n").contains(text[after]);
  const size_t place = ends_line ? text.find_last_of(",;\t", name) : after;
  return place == std::string::npos ? ',' : text[place];
}

void skip_any(std::string_view& text, std::string_view characters) {
  text.remove_prefix(std::min(text.find_first_not_of(characters), text.size()));
}

std::string_view take_until(std::string_view& text, std::string_view characters) {
  const std::string_view taken = text.substr(0, text.find_first_of(characters));
  text.remove_prefix(taken.size());
  return taken;
}

bool take_quote(std::string_view& text) {
  const bool found = text.starts_with('"');
  if (found) text.remove_prefix(1);
  return found;
}

/// Leaves `text` at the one of `ends` that follows the cell. It reads RFC 4180 as leniently as a
/// spreadsheet: blanks around a cell are dropped, and a stray quotation mark is text.
std::string take_cell(std::string_view& text, std::string_view ends, std::string_view blanks) {
  skip_any(text, blanks);
  if (!take_quote(text)) {
    const std::string_view cell = take_until(text, ends);
    return std::string(cell.substr(0, cell.find_last_not_of(blanks) + 1));
  }
  std::string cell;
  while (cell += take_until(text, "\""), take_quote(text)) {
    std::string_view rest = text;
    skip_any(rest, blanks);
    if (rest.empty() || ends.contains(rest.front())) {
      text = rest;
      break;
    }
    take_quote(text);
    cell += '"';
  }
  return cell;
}

}  // namespace

void for_each_log_row(const FilePath& file, const std::function<void(CsvRow&)>& take) {
  const std::string contents = read_file(file, SIZE_MAX);
  std::string_view text = contents;
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  CsvRow row{.cells = {}, .separator = separator_of(text.substr(0, 1000))};
  const std::string ends{row.separator, '\r', '\n'};
  const std::string blanks = row.separator == '\t' ? " " : " \t";
  const std::string between_rows = blanks + "\r\n";
  while (skip_any(text, between_rows), !text.empty()) {
    row.cells.assign(1, take_cell(text, ends, blanks));
    while (text.starts_with(row.separator)) {
      text.remove_prefix(1);
      row.cells.push_back(take_cell(text, ends, blanks));
    }
    row.has_line_end = !text.empty();
    take(row);
  }
}

std::string quoted_cell(std::string_view text) {
  std::string quoted = "\"";
  for (const char character : text) quoted.append(character == '"' ? 2 : 1, character);
  return quoted + '"';
}

}  // namespace qrush
