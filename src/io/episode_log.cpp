#include "io/episode_log.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>

#include "base/suggest.h"
#include "base/text.h"
#include "io/log_csv.h"
#include "qrush/error.h"

namespace qrush {
namespace {

using Cells = std::vector<std::string>;

class LogReader {
 public:
  /// Games after `last_step` are left out, if there is one.
  LogReader(const FilePath& file, int64_t saved_games, std::optional<int64_t> last_step)
      : file_(file), saved_games_(saved_games), last_step_(last_step) {}

  EpisodeLog read() {
    bool has_whole_line = false;
    for_each_log_row(file_, [&](CsvRow& row) {
      has_whole_line |= row.has_line_end;
      columns_.empty() ? try_header(row.cells) : take(row);
    });
    if (has_whole_line && columns_.empty() && !has_all_it_needs()) {
      throw Error(formatted("{}: no row names the column 'step', in UTF-8", file_.shown.string()));
    }
    const auto step = [](const EpisodeLog::Game& game) { return game.row[kStep]; };
    if (!std::ranges::is_sorted(log_.games, {}, step))
      std::ranges::stable_sort(log_.games, {}, step);
    return std::move(log_);
  }

 private:
  bool has_all_it_needs() const { return last_step_ && saved_games_found_ >= saved_games_; }

  void try_header(const Cells& cells) {
    for (const std::string& cell : cells) {
      std::string name = lower_case(cell);
      std::ranges::replace(name, ' ', '_');
      const size_t column = std::ranges::find(kLogColumnNames, name) - kLogColumnNames.begin();
      columns_.push_back(std::ranges::contains(columns_, column) ? size_t{kLogColumnCount}
                                                                 : column);
      if (columns_.back() == kLogColumnCount) log_.added_columns.push_back(cell);
    }
    if (std::ranges::contains(columns_, size_t{kStep})) return;
    columns_.clear();
    log_.added_columns.clear();
  }

  void take(CsvRow& row) {
    ++rows_;
    const bool may_be_torn = !row.has_line_end && (saved_games_found_ >= saved_games_ ||
                                                   row.cells.size() < columns_.size());
    std::optional<EpisodeLog::Game> game;
    try {
      game = game_of(row);
    } catch (const Error&) {
      if (!may_be_torn && !has_all_it_needs()) throw;
    }
    if (!game) return;
    const bool saved = is_saved(game->row);
    if (saved) ++saved_games_found_;
    if (saved || (!last_step_ && row.has_line_end)) log_.games.push_back(std::move(*game));
  }

  bool is_saved(const LogRow& row) const {
    if (last_step_) return row[kStep] <= static_cast<double>(*last_step_);
    if (std::isnan(row[kEpisode])) return saved_games_found_ < saved_games_;
    return row[kEpisode] <= static_cast<double>(saved_games_);
  }

  /// Nothing for a row without numbers.
  std::optional<EpisodeLog::Game> game_of(CsvRow& row) const {
    EpisodeLog::Game game{};
    game.row.fill(NAN);
    bool has_number = false;
    for (size_t place = 0; place < std::min(row.cells.size(), columns_.size()); ++place) {
      std::string& cell = row.cells[place];
      if (columns_[place] == kLogColumnCount) {
        game.added_cells.push_back(std::move(cell));
      } else if (!cell.empty()) {
        if (row.separator != ',') std::ranges::replace(cell, ',', '.');
        game.row[columns_[place]] = number_in(cell, columns_[place]);
        has_number = true;
      }
    }
    if (!has_number) return std::nullopt;
    if (row.cells.size() > columns_.size()) fail("it has more fields than the header");
    for (const LogColumn needed : {kStep, kSeconds, kScore}) {
      if (std::isnan(game.row[needed])) fail(formatted("it has no {}", kLogColumnNames[needed]));
    }
    return game;
  }

  double number_in(std::string_view cell, size_t column) const {
    double value = 0;
    const auto [end, failure] = std::from_chars(cell.begin(), cell.end(), value);
    const bool is_count = column == kEpisode || column == kStep || column == kLength;
    if (failure != std::errc() || end != cell.end() || (is_count && value != std::floor(value))) {
      fail(formatted("{} is '{:.40}', not a plain {}number", kLogColumnNames[column], cell,
                     is_count ? "whole " : ""));
    }
    return std::isfinite(value) ? value : NAN;
  }

  [[noreturn]] void fail(const std::string& reason) const {
    throw Error(formatted("{}: row {} below the header: {}", file_.shown.string(), rows_, reason));
  }

  const FilePath& file_;
  int64_t saved_games_;
  std::optional<int64_t> last_step_;
  /// For each cell of a row, its LogColumn, or kLogColumnCount.
  std::vector<size_t> columns_;
  int64_t rows_ = 0;
  int64_t saved_games_found_ = 0;
  EpisodeLog log_;
};

std::string added_text(const Cells& cells, size_t count) {
  std::string text;
  for (size_t place = 0; place < count; ++place) {
    text += ',';
    if (place < cells.size() && !cells[place].empty()) text += quoted_cell(cells[place]);
  }
  return text + '\n';
}

}  // namespace

std::string EpisodeLog::header_line() const {
  return join(kLogColumnNames, ",") + added_text(added_columns, added_columns.size());
}

std::string EpisodeLog::line(const Game& game) const {
  std::string text;
  for (int column = 0; column < kLogColumnCount; ++column) {
    const double value = game.row[column];
    // The shortest text that gives a float back is also the quickest to produce.
    const bool brief = column == kSeconds || column >= kEpsilon;
    if (column > 0) text += ',';
    if (std::isnan(value)) continue;
    text += brief ? number_text(static_cast<float>(value)) : number_text(value);
  }
  return text + added_text(game.added_cells, added_columns.size());
}

EpisodeLog read_episode_log(const FilePath& file, int64_t saved_games) {
  return LogReader(file, saved_games, std::nullopt).read();
}

EpisodeLog read_episode_log_until(const FilePath& file, int64_t games, int64_t steps) {
  return LogReader(file, games, steps).read();
}

}  // namespace qrush
