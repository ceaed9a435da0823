#include "report/comparison.h"

#include <algorithm>
#include <functional>
#include <map>
#include <ranges>
#include <set>

#include "base/text.h"
#include "base/thread_pool.h"
#include "policy/env_source.h"
#include "report/aggregates.h"
#include "report/atari_scores.h"

namespace qrush {
namespace {

constexpr int kResamplesOfAggregates = 20'000;
constexpr int kResamplesOfTheRest = 2'000;
constexpr int kProfilePoints = 201;
constexpr double kLowestThreshold = -1;
constexpr double kHighestThreshold = 8;
constexpr int kCurvePoints = 25;
constexpr size_t kRunsForFullCoverage = 10;

using Envs = std::set<std::string>;

/// An arm's counted runs that have a score, by environment.
struct Entrant {
  std::string name;
  std::map<std::string, Runs> runs{};
  std::string_view colour{};
  GameScores scores{};

  bool covers(const Envs& envs) const {
    return std::ranges::includes(std::views::keys(runs), envs);
  }
};

std::vector<Entrant> entrants_of(const Runs& runs) {
  std::vector<Entrant> entrants;
  for (const Arm& arm : arms_of(runs)) {
    Entrant& entrant = entrants.emplace_back(arm.name);
    for (const LoggedRun* run : arm.counted) {
      if (!std::isnan(run->score)) entrant.runs[run->env()].push_back(run);
    }
  }
  return entrants;
}

/// Of the arms' own sets, the one that most arms cover, and of those the largest.
Envs common_envs(const std::vector<Entrant>& entrants) {
  Envs best;
  std::pair<int64_t, size_t> best_merit;
  for (const Entrant& entrant : entrants) {
    const Envs envs(std::from_range, std::views::keys(entrant.runs));
    const auto covers = [&](const Entrant& other) { return other.covers(envs); };
    const std::pair<int64_t, size_t> merit(std::ranges::count_if(entrants, covers), envs.size());
    if (envs.size() >= 2 && merit > best_merit) std::tie(best, best_merit) = std::tie(envs, merit);
  }
  return best;
}

class Comparer {
 public:
  Comparer(std::vector<Entrant> entrants, Envs envs, Palette& palette)
      : entrants_(std::move(entrants)), envs_(std::move(envs)) {
    leave_out_the_incomplete();
    choose_normalisation();
    for (Entrant& entrant : entrants_) entrant.scores = scores_of(entrant, &LoggedRun::score);
    std::ranges::stable_sort(entrants_, std::greater(),
                             [](const Entrant& entrant) { return aggregate_iqm(entrant.scores); });
    const auto names =
        entrants_ | std::views::transform(&Entrant::name) | std::ranges::to<std::vector>();
    for (auto [entrant, colour] : std::views::zip(entrants_, palette.colours_for(names)))
      entrant.colour = colour;
  }

  Comparison compare(const Measure& measure) {
    note_the_runs();
    add_aggregates();
    add_improvements();
    add_profiles();
    for (const Axis axis : {kBySteps, kByTime}) add_curves(measure, axis);
    return std::move(result_);
  }

 private:
  void leave_out_the_incomplete() {
    std::vector<std::string> left_out;
    std::erase_if(entrants_, [&](const Entrant& entrant) {
      if (!entrant.covers(envs_)) left_out.push_back(entrant.name);
      return !entrant.covers(envs_);
    });
    for (const Entrant& entrant : entrants_) {
      for (const std::string& env : envs_) runs_.append_range(entrant.runs.at(env));
    }
    result_.notes.push_back(formatted("Over {}.", join(envs_, ", ")));
    if (left_out.empty()) return;
    result_.notes.push_back(
        formatted("Left out, for lack of a score in each: {}.", join(left_out, "; ")));
  }

  void choose_normalisation() {
    const auto has_human = [](const std::string& env) { return human_range(env).has_value(); };
    const bool human = std::ranges::all_of(envs_, has_human);
    unit_ = human ? "human-normalised score" : "min-max normalised score";
    result_.notes.emplace_back(
        human ? "A score of 0 is random play, and 1 is a human's."
              : "In each environment, the worst of these runs scores 0 and the best 1.");
    for (const Runs& of_env : parted(runs_, std::vector<std::string>{"env"})) {
      const std::string& env = of_env[0]->env();
      const auto [worst, best] =
          std::ranges::minmax(of_env | std::views::transform(&LoggedRun::score));
      ranges_[env] = human ? *human_range(env) : ScoreRange{worst, best > worst ? best : worst + 1};
    }
  }

  void note_the_runs() {
    size_t fewest = SIZE_MAX;
    for (const Entrant& entrant : entrants_) {
      for (const auto& runs : entrant.scores) fewest = std::min(fewest, runs.size());
    }
    result_.notes.emplace_back("Intervals are 95% stratified bootstrap intervals, as in rliable.");
    if (fewest == 1) result_.notes.emplace_back("An arm with one run of a game has none.");
    if (fewest < kRunsForFullCoverage) {
      result_.notes.emplace_back("With fewer than ten runs of each game they are too narrow.");
    }
    const auto unfinished = std::ranges::count_if(runs_, [](const LoggedRun* run) {
      return run->outcome == "running" || run->outcome == "interrupted";
    });
    if (unfinished > 0)
      result_.notes.push_back(formatted("Unfinished runs among these: {}.", unfinished));
  }

  template <class Score>
  GameScores scores_of(const Entrant& entrant, const Score& score) const {
    GameScores scores;
    for (const auto& [env, range] : ranges_) {
      std::vector<double>& of_game = scores.emplace_back();
      for (const LoggedRun* run : entrant.runs.at(env)) {
        of_game.push_back(range.normalised(std::invoke(score, *run)));
      }
    }
    return scores;
  }

  /// Those that a picture has colours for.
  std::span<const Entrant> best() const {
    return std::span(entrants_).first(std::min(entrants_.size(), kColours.size()));
  }

  template <class Task>
  void in_parallel(size_t count, const Task& task) {
    pool_.for_each(static_cast<int>(count), true, task);
  }

  void add_aggregates() {
    const std::string x_title = formatted("{}, over {} environments", unit_, envs_.size());
    result_.aggregates = {{"iqm", "Interquartile mean", x_title},
                          {"median", "Median", x_title},
                          {"mean", "Mean", x_title},
                          {"optimality-gap", "Optimality gap", x_title}};
    const auto aggregates = [](const GameScores& scores) {
      return std::vector{aggregate_iqm(scores), aggregate_median(scores), aggregate_mean(scores),
                         optimality_gap(scores)};
    };
    std::vector<std::vector<Estimate>> estimates(entrants_.size());
    in_parallel(entrants_.size(), [&](int arm) {
      estimates[arm] =
          stratified_bootstrap(entrants_[arm].scores, aggregates, kResamplesOfAggregates);
    });
    for (const auto& [entrant, own] : std::views::zip(entrants_, estimates)) {
      for (auto [chart, estimate] : std::views::zip(result_.aggregates, own)) {
        chart.rows.push_back({entrant.name, entrant.colour, estimate});
      }
    }
  }

  void add_improvements() {
    IntervalChart chart{"improvement", "Probability of improvement",
                        "P(X > Y) on a random environment", 0.5};
    for (size_t place = 0; const Entrant& first : best()) {
      for (const Entrant& second : best().subspan(++place)) {
        chart.rows.push_back(
            {formatted("{} > {}", first.name, second.name), first.colour,
             probability_of_improvement(first.scores, second.scores, kResamplesOfTheRest)});
      }
    }
    if (!chart.rows.empty()) result_.aggregates.push_back(std::move(chart));
  }

  /// Even ones over all scores, unless a few far-off ones would squeeze the rest together.
  std::vector<double> thresholds() const {
    double low = 0;
    double high = 0;
    for (const Entrant& entrant : best()) {
      for (const double score : entrant.scores | std::views::join) {
        low = std::min(low, score);
        high = std::max(high, score);
      }
    }
    low = std::max(low, kLowestThreshold);
    high = std::min(high, std::max(kHighestThreshold, 2 * aggregate_iqm(entrants_[0].scores)));
    std::vector<double> places;
    places.reserve(kProfilePoints);
    for (int place = 0; place < kProfilePoints; ++place) {
      places.push_back(std::lerp(low, high, place / (kProfilePoints - 1.0)));
    }
    return places;
  }

  static BandPoint point_of(const Entrant& entrant, double x, const Estimate& estimate) {
    const auto runs = std::ranges::distance(entrant.scores | std::views::join);
    return {x, estimate.value, estimate.low, estimate.high, static_cast<int>(runs)};
  }

  void add_profiles() {
    const XAxis axis{.column = "threshold", .title = unit_ + " τ", .from_zero = false};
    LineChart chart{"profile", "Performance profiles", axis, "Share of runs that score above τ"};
    const std::vector<double> places = thresholds();
    const auto profile = [&](const GameScores& scores) {
      return performance_profile(scores, places);
    };
    for (const Entrant& entrant : best()) {
      LineChart::Line& line = chart.lines.emplace_back(entrant.name, entrant.colour);
      const auto shares = stratified_bootstrap(entrant.scores, profile, kResamplesOfTheRest);
      for (const auto& [x, share] : std::views::zip(places, shares)) {
        line.points.push_back(point_of(entrant, x, share));
      }
    }
    result_.curves.push_back(std::move(chart));
  }

  /// Over the stretch in which all its runs have a curve.
  std::vector<BandPoint> iqm_curve(const Entrant& entrant, const Measure& measure, Axis axis) {
    double first = 0;
    double last = INFINITY;
    for (const std::string& env : envs_) {
      for (const LoggedRun* run : entrant.runs.at(env)) {
        first = std::max(first, run->curve(measure, axis).x.front());
        last = std::min(last, run->curve(measure, axis).x.back());
      }
    }
    std::vector<BandPoint> points(first < last ? kCurvePoints : first == last ? 1 : 0);
    in_parallel(points.size(), [&](int place) {
      const double x = std::lerp(first, last, place / (kCurvePoints - 1.0));
      const auto at_x = [&](const LoggedRun& run) { return run.curve(measure, axis).at(x); };
      const auto iqm = [](const GameScores& scores) { return std::vector{aggregate_iqm(scores)}; };
      points[place] = point_of(
          entrant, x, stratified_bootstrap(scores_of(entrant, at_x), iqm, kResamplesOfTheRest)[0]);
    });
    return points;
  }

  void add_curves(const Measure& measure, Axis axis) {
    LineChart chart{formatted("iqm{}", suffix_for(axis)),
                    formatted("Interquartile mean over {} environments", envs_.size()),
                    axis_for(runs_, axis), unit_};
    for (const Entrant& entrant : best()) {
      chart.lines.push_back({entrant.name, entrant.colour, iqm_curve(entrant, measure, axis)});
    }
    result_.curves.push_back(std::move(chart));
  }

  std::vector<Entrant> entrants_;
  Envs envs_;
  Runs runs_;
  std::map<std::string, ScoreRange> ranges_;
  std::string unit_;
  Comparison result_;
  ThreadPool pool_{thread_count(0)};
};

}  // namespace

std::optional<Comparison> comparison_of(const Runs& runs, const Measure& measure,
                                        Palette& palette) {
  std::vector<Entrant> entrants = entrants_of(runs);
  Envs envs = common_envs(entrants);
  if (envs.empty()) return std::nullopt;
  return Comparer(std::move(entrants), std::move(envs), palette).compare(measure);
}

}  // namespace qrush
