#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "bindings.h"
#include "gil.h"
#include "io/episode_log.h"
#include "qrush/report.h"
#include "report/atari_scores.h"
#include "report/logged_run.h"
#include "report/statistics.h"

namespace qrush {

void bind_report(nb::module_& module) {
  const nb::call_guard<nb::gil_scoped_release> without_gil;
  module.def(
      "report",
      [](const std::vector<std::filesystem::path>& directories, const std::filesystem::path& file,
         int window_games, std::string_view score) {
        return write_report(directories, {file, window_games, run_score_named(score)});
      },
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
  module.def("game_sets", [] {
    std::map<std::string, std::vector<std::string>> games;
    for (const GameSet& set : game_sets()) games[set.name] = set.games;
    return games;
  });
  module.def("set_index", [](std::string_view name, const std::map<std::string, double>& scores) {
    const auto set = std::ranges::find(game_sets(), name, &GameSet::name);
    if (set == game_sets().end()) throw nb::key_error("no such set");
    std::vector<double> in_order;
    for (const std::string& game : set->games) in_order.push_back(scores.at(game));
    return set->index(in_order);
  });
  module.def("score_at", score_at, without_gil);
  module.def("estimate", [](const std::vector<double>& scores) {
    const Estimate result = estimate(scores);
    return std::tuple(result.value, result.low, result.high);
  });
}

}  // namespace qrush
