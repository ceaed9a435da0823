#include "report/section.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "base/text.h"

namespace qrush {
namespace {

constexpr double kLeastRatioForLogarithm = 30;

struct Wording {
  std::string name;
  std::string title;
};

Wording wording_of(const Measure& measure) {
  const std::array<Wording, 6> wordings{{{"score", "Score"},
                                         {"evaluation", "Evaluation score"},
                                         {"mean-max-q", "Mean max Q"},
                                         {"length", "Episode length"},
                                         {"loss", "Loss"},
                                         {"metric-" + measure.name, measure.name}}};
  return wordings.at(static_cast<size_t>(measure.kind));
}

bool spans_magnitudes(const LineChart& chart) {
  double low = INFINITY;
  double high = 0;
  for (const LineChart::Line& line : chart.lines) {
    for (const BandPoint& point : line.points) {
      low = std::min(low, point.low);
      high = std::max(high, point.high);
    }
  }
  return low > 0 && high > kLeastRatioForLogarithm * low;
}

LineChart chart_of(const Section& section, const Measure& measure, Axis axis, const XAxis& x) {
  const auto [name, title] = wording_of(measure);
  LineChart chart{formatted("{}-{}{}", section.env, name, suffix_for(axis)), section.env, x, title};
  const auto curves_of = [&](const Runs& runs) {
    std::vector<Curve> curves;
    for (const LoggedRun* run : runs) curves.push_back(run->curve(measure, axis));
    return curves;
  };
  for (const ScoredArm& arm : section.arms) {
    chart.lines.push_back({arm.name, arm.colour, band_of(curves_of(arm.counted))});
    if (arm.runs.size() > 1) chart.lines.back().runs = curves_of(arm.runs);
  }
  chart.logarithmic = measure.kind == Measure::Kind::kLoss && spans_magnitudes(chart);
  return chart;
}

ScoredArm scored(const Arm& arm) {
  ScoredArm result{arm};
  std::vector<double> scores;
  for (const LoggedRun* run : arm.counted) {
    if (!std::isnan(run->score)) scores.push_back(run->score);
  }
  if (scores.size() == 1) result.score.value = scores[0];
  if (scores.size() > 1) result.score = estimate(scores);
  return result;
}

}  // namespace

std::vector<std::string_view> Palette::colours_for(const std::vector<std::string>& names) {
  std::vector<std::string_view> colours(names.size());
  const size_t shown = std::min(names.size(), kColours.size());
  const auto is_free = [&](std::string_view colour) {
    return !std::ranges::contains(colours, colour);
  };
  for (size_t place = 0; place < shown; ++place) {
    const auto known = known_.find(names[place]);
    if (known != known_.end() && is_free(known->second)) colours[place] = known->second;
  }
  for (size_t place = 0; place < shown; ++place) {
    for (size_t next = known_.size(); colours[place].empty(); ++next) {
      if (is_free(kColours[next % kColours.size()]))
        colours[place] = kColours[next % kColours.size()];
    }
    known_.emplace(names[place], colours[place]);
  }
  for (size_t place = shown; place < names.size(); ++place) colours[place] = colours[place - shown];
  return colours;
}

Section section_of(const Runs& runs, Palette& palette) {
  const std::vector<Arm> arms = arms_of(runs);
  Section section{.env = runs[0]->env(), .settings = differing_settings(arms)};
  for (const Arm& arm : arms) section.arms.push_back(scored(arm));
  std::ranges::stable_sort(section.arms, std::greater(), [](const ScoredArm& arm) {
    return std::isnan(arm.score.value) ? -INFINITY : arm.score.value;
  });

  section.scores = {section.env + "-arms", section.env,
                    "Score: IQM over seeds, with its 95% interval"};
  const auto names =
      section.arms | std::views::transform(&Arm::name) | std::ranges::to<std::vector>();
  for (auto [arm, colour] : std::views::zip(section.arms, palette.colours_for(names))) {
    arm.colour = colour;
    if (!std::isnan(arm.score.value)) section.scores.rows.push_back({arm.name, colour, arm.score});
  }

  std::set<Measure> measures;
  for (const LoggedRun* run : runs) measures.insert_range(std::views::keys(run->curves));
  for (const Measure& measure : measures) {
    section.charts.push_back({chart_of(section, measure, kBySteps, axis_for(runs, kBySteps)),
                              chart_of(section, measure, kByTime, axis_for(runs, kByTime))});
  }
  return section;
}

XAxis axis_for(const Runs& runs, Axis axis) {
  if (axis == kBySteps) return steps_axis();
  return time_axis(std::ranges::max(runs, {}, &LoggedRun::seconds)->seconds);
}

std::string_view suffix_for(Axis axis) { return axis == kBySteps ? "-by-step" : "-by-time"; }

}  // namespace qrush
