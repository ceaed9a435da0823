#include "report/episode_log.h"

#include <csv.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <exception>
#include <memory>
#include <string>

#include "base/suggest.h"
#include "base/text.h"
#include "io/file.h"
#include "qrush/error.h"

namespace qrush {
namespace {

constexpr size_t kBlockBytes = 1 << 16;
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr LogRow kEmptyRow = {NAN, NAN, NAN, NAN, NAN, NAN};

/// Takes the fields that libcsv finds.
class LogBuilder {
 public:
  explicit LogBuilder(char separator) : decimal_commas_(separator != ',') {}

  static void on_field(void* text, size_t size, void* self) {
    guarded(self, [&](LogBuilder& log) { log.add_field({static_cast<char*>(text), size}); });
  }
  static void on_row_end(int /*terminator*/, void* self) {
    guarded(self, [](LogBuilder& log) { log.end_row(); });
  }

  std::vector<LogRow> rows;
  bool has_header = false;
  std::exception_ptr error;

 private:
  // An exception must not pass through the C library.
  template <class Action>
  static void guarded(void* self, const Action& action) {
    auto& log = *static_cast<LogBuilder*>(self);
    try {
      if (!log.error) action(log);
    } catch (...) {
      log.error = std::current_exception();
    }
  }

  void add_field(std::span<char> field) {
    const std::string_view text(field.data(), field.size());
    const size_t place = fields_++;
    if (!has_header) {
      std::ranges::replace(field, ' ', '_');
      columns_.push_back(std::ranges::find(kLogColumnNames, lower_case(text)) -
                         kLogColumnNames.begin());
      return;
    }
    if (text.empty() || place >= columns_.size() || columns_[place] == kLogColumnCount) return;
    const size_t column = columns_[place];
    if (decimal_commas_) std::ranges::replace(field, ',', '.');
    double value = 0;
    const auto [end, failure] = std::from_chars(text.begin(), text.end(), value);
    const bool is_count = column == kStep || column == kLength;
    if (failure != std::errc() || end != text.end() || (is_count && value != std::floor(value))) {
      fail(formatted("{} is '{:.40}', not a plain {}number", kLogColumnNames[column], text,
                     is_count ? "whole " : ""));
    }
    if (std::isfinite(value)) row_[column] = value;
    row_is_empty_ = false;
  }

  void end_row() {
    if (!has_header) {
      has_header = std::ranges::count(columns_, kStep) > 0;
      if (!has_header) columns_.clear();
    } else if (!row_is_empty_) {
      if (fields_ > columns_.size()) fail("it has more fields than the header");
      for (const LogColumn needed : {kStep, kSeconds, kScore}) {
        if (std::isnan(row_[needed])) fail(formatted("it has no {}", kLogColumnNames[needed]));
      }
      // The log has zero for a game during which nothing was learned.
      if (row_[kMeanLoss] == 0) row_[kMeanLoss] = NAN;
      rows.push_back(row_);
    }
    row_ = kEmptyRow;
    row_is_empty_ = true;
    fields_ = 0;
  }

  [[noreturn]] void fail(const std::string& reason) const {
    throw Error(formatted("row {} below the header: {}", rows.size() + 1, reason));
  }

  bool decimal_commas_;
  /// For each field of a row, its LogColumn, or kLogColumnCount.
  std::vector<size_t> columns_;
  size_t fields_ = 0;
  LogRow row_ = kEmptyRow;
  bool row_is_empty_ = true;
};

/// Where commas mark decimals, spreadsheets part fields by something else.
char separator_of(std::string_view beginning) {
  const std::string text = lower_case(beginning);
  const size_t place = text.find_first_of(",;\t", text.find(kLogColumnNames[kSeconds]));
  return place == std::string::npos ? ',' : text[place];
}

}  // namespace

std::vector<LogRow> read_episode_log(const std::filesystem::path& file, int64_t saved_games) {
  File input(file, File::Mode::kRead);
  std::vector<char> block(kBlockBytes);
  const auto read_block = [&] {
    return std::string_view(block.data(), input.read(std::as_writable_bytes(std::span(block))));
  };
  std::string_view text = read_block();
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  const bool has_whole_line = text.find_first_of("\r\n") != std::string_view::npos;

  csv_parser parser{};
  csv_init(&parser, 0);
  const std::unique_ptr<csv_parser, void (*)(csv_parser*)> freed(&parser, csv_free);
  const char separator = separator_of(text.substr(0, 1000));
  csv_set_delim(&parser, separator);
  LogBuilder log(separator);
  for (; !text.empty() && !log.error; text = read_block()) {
    if (csv_parse(&parser, text.data(), text.size(), LogBuilder::on_field, LogBuilder::on_row_end,
                  &log) != text.size()) {
      throw Error(formatted("{}: {}", file.string(), csv_strerror(csv_error(&parser))));
    }
  }
  if (std::ssize(log.rows) < saved_games) {
    csv_fini(&parser, LogBuilder::on_field, LogBuilder::on_row_end, &log);
  }
  try {
    if (log.error) std::rethrow_exception(log.error);
    if (has_whole_line && !log.has_header) throw Error("no row names the column 'step', in UTF-8");
  } catch (const Error& error) {
    throw Error(formatted("{}: {}", file.string(), error.what()));
  }
  const auto step = [](const LogRow& row) { return row[kStep]; };
  if (!std::ranges::is_sorted(log.rows, {}, step)) std::ranges::stable_sort(log.rows, {}, step);
  return std::move(log.rows);
}

}  // namespace qrush
