#pragma once

#include <string>
#include <string_view>

// Users' text, in forms in which no program takes it for anything else.

namespace qrush {

/// For an element's content. What XML cannot hold becomes a space or U+FFFD.
std::string xml_text(std::string_view text);

/// In quotes, and after an apostrophe if a spreadsheet would take it for a formula.
std::string csv_cell(std::string_view text);
/// To twelve digits. NaN is an empty cell.
std::string csv_cell(double number);

}  // namespace qrush
