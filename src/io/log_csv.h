#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "io/file.h"

namespace qrush {

struct CsvRow {
  std::vector<std::string> cells;
  bool has_line_end = true;
  /// Where commas mark decimals, spreadsheets part cells by something else.
  char separator = ',';
};

/// Reads one of a run's logs, however a spreadsheet may have saved it. Each has a column `seconds`,
/// beside whose name the separator is found.
void for_each_log_row(const FilePath& file, const std::function<void(CsvRow&)>& take);

std::string quoted_cell(std::string_view text);

}  // namespace qrush
