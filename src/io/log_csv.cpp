#include "io/log_csv.h"

#include <csv.h>

#include <exception>
#include <memory>

#include "base/suggest.h"

namespace qrush {
namespace {

constexpr size_t kBlockBytes = 1 << 16;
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

}  // namespace

void for_each_log_row(const FilePath& file, const std::function<void(CsvRow&)>& take) {
  struct State {
    const std::function<void(CsvRow&)>& take;
    CsvRow row{};
    std::exception_ptr error{};
  } state{take};
  const auto on_cell = [](void* text, size_t size, void* opaque) {
    static_cast<State*>(opaque)->row.cells.emplace_back(
        std::string_view(static_cast<char*>(text), size));
  };
  const auto on_row_end = [](int terminator, void* opaque) {
    State& self = *static_cast<State*>(opaque);
    self.row.has_line_end = terminator >= 0;
    try {
      if (!self.error) self.take(self.row);
    } catch (...) {
      self.error = std::current_exception();  // It must not pass through the C library.
    }
    self.row.cells.clear();
  };

  File input(file, File::Mode::kRead);
  std::vector<char> block(kBlockBytes);
  const auto read_block = [&] {
    return std::string_view(block.data(), input.read(std::as_writable_bytes(std::span(block))));
  };
  std::string_view text = read_block();
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  state.row.separator = separator_of(text.substr(0, 1000));

  csv_parser parser{};
  csv_init(&parser, 0);
  const std::unique_ptr<csv_parser, void (*)(csv_parser*)> freed(&parser, csv_free);
  csv_set_delim(&parser, state.row.separator);
  for (; !text.empty() && !state.error; text = read_block()) {
    if (csv_parse(&parser, text.data(), text.size(), on_cell, on_row_end, &state) != text.size()) {
      throw std::bad_alloc();  // A parser that is not strict has no other failure.
    }
  }
  csv_fini(&parser, on_cell, on_row_end, &state);
  if (state.error) std::rethrow_exception(state.error);
}

std::string quoted_cell(std::string_view text) {
  std::string quoted(csv_write(nullptr, 0, text.data(), text.size()), ' ');
  csv_write(quoted.data(), quoted.size(), text.data(), text.size());
  return quoted;
}

}  // namespace qrush
