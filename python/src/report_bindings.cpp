#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "bindings.h"
#include "gil.h"
#include "io/episode_log.h"
#include "qrush/report.h"
#include "report/logged_run.h"
#include "report/statistics.h"

namespace qrush {

void bind_report(nb::module_& module) {
  const nb::call_guard<nb::gil_scoped_release> without_gil;
  module.def(
      "report",
      [](const std::vector<std::filesystem::path>& directories, const std::filesystem::path& file,
         int window_games) { return write_report(directories, {file, window_games}); },
      without_gil);
  module.def(
      "episode_columns",
      [](const std::filesystem::path& file, int64_t saved_games) {
        const EpisodeLog log = read_episode_log(file, saved_games);
        std::vector<std::pair<std::string_view, std::vector<double>>> columns;
        for (int column = 0; column < kLogColumnCount; ++column) {
          auto& values = columns.emplace_back(kLogColumnNames[column], 0).second;
          for (const EpisodeLog::Game& game : log.games) values.push_back(game.row[column]);
        }
        return columns;
      },
      without_gil);
  module.def("score_at", score_at, without_gil);
  module.def("estimate", [](const std::vector<double>& scores) {
    const Estimate result = estimate(scores);
    return std::tuple(result.iqm, result.low, result.high);
  });
}

}  // namespace qrush
