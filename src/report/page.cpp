#include <algorithm>
#include <charconv>
#include <map>
#include <nlohmann/json.hpp>
#include <ranges>

#include "base/text.h"
#include "report/atari_scores.h"
#include "report/findings.h"

namespace qrush {

// The build embeds these: Chart.js, page.html and page.js.
std::string_view chart_library();
std::string_view page_markup();
std::string_view page_script();

namespace {

using Json = nlohmann::json;

/// Five digits are more than a chart shows, and keep the page small. NaN becomes null.
double brief(double value) {
  const std::string text = formatted("{:.4e}", value);
  std::from_chars(text.data(), text.data() + text.size(), value);
  return value;
}

/// The numbers of all curves. Many share their x, and a single run's band is its curve.
class Columns {
 public:
  /// Gives their place in `json()`.
  template <class Numbers>
  size_t add(const Numbers& numbers, double unit = 1) {
    Json column = Json::array();
    for (const double number : numbers) column.push_back(brief(number / unit));
    const auto [entry, is_new] = places_.emplace(column.dump(), columns_.size());
    if (is_new) columns_.push_back(std::move(column));
    return entry->second;
  }

  const Json& json() const { return columns_; }

 private:
  std::map<std::string, size_t> places_;
  Json columns_ = Json::array();
};

Json line_json(const LineChart::Line& line, double x_unit, Columns& columns) {
  const auto all = [&](auto member) { return line.points | std::views::transform(member); };
  const Json band = {{"x", columns.add(all(&BandPoint::x), x_unit)},
                     {"y", columns.add(all(&BandPoint::y))},
                     {"low", columns.add(all(&BandPoint::low))},
                     {"high", columns.add(all(&BandPoint::high))},
                     {"runs", columns.add(all(&BandPoint::runs))},
                     {"someEnded", columns.add(all(&BandPoint::some_ended))}};
  Json runs = Json::array();
  for (const Curve& curve : line.runs) {
    runs.push_back({{"x", columns.add(curve.x, x_unit)}, {"y", columns.add(curve.y)}});
  }
  return {{"band", band}, {"runs", runs}};
}

Json chart_json(const LineChart& chart, Columns& columns) {
  Json json = {{"name", chart.name},
               {"title", chart.y_title},
               {"unit", chart.x.title},
               {"logarithmic", chart.logarithmic}};
  for (const LineChart::Line& line : chart.lines)
    json["lines"].push_back(line_json(line, chart.x.unit, columns));
  return json;
}

Json arm_json(const ScoredArm& arm, const Section& section) {
  Json json = {{"name", arm.name},     {"colour", arm.colour},   {"iqm", arm.score.value},
               {"low", arm.score.low}, {"high", arm.score.high}, {"values", Json::array()}};
  if (const auto human = human_range(section.env))
    json["normalised"] = human->normalised(arm.score.value);
  for (const std::string& key : section.settings)
    json["values"].push_back(values_text(arm.runs, key));
  for (const LoggedRun* run : arm.runs) {
    json["runs"].push_back({{"directory", run->directory.string()},
                            {"settings", run->settings},
                            {"outcome", run->outcome},
                            {"games", run->games},
                            {"steps", run->steps},
                            {"seconds", run->seconds},
                            {"score", run->score},
                            {"counts", std::ranges::contains(arm.counted, run)}});
  }
  return json;
}

Json section_json(const Section& section, Columns& columns) {
  Json json = {{"env", section.env}, {"settings", section.settings}, {"charts", Json::array()}};
  for (const ScoredArm& arm : section.arms) json["arms"].push_back(arm_json(arm, section));
  for (const auto& charts : section.charts) {
    json["charts"].push_back({{"step", chart_json(charts[kBySteps], columns)},
                              {"seconds", chart_json(charts[kByTime], columns)}});
  }
  return json;
}

Json comparison_json(const Comparison& comparison) {
  Json json = {{"notes", comparison.notes}};
  const auto add = [&](const auto& chart) {
    json["figures"].push_back({{"title", chart.title}, {"svg", svg_of(chart)}});
  };
  std::ranges::for_each(comparison.aggregates, add);
  std::ranges::for_each(comparison.curves, add);
  return json;
}

std::string_view score_wording(RunScore score) {
  constexpr std::array kWordings{
      "the mean of its last 100 games",
      "the mean of the games in its last 250,000 steps, or its last quarter if that is less",
      "that of its last evaluation"};
  return kWordings.at(static_cast<size_t>(score));
}

/// Without a "<", no text can end the element that holds it or begin another.
std::string text_for_script(const Json& json) {
  std::string text;
  for (const char c : json.dump(-1, ' ', false, Json::error_handler_t::replace)) {
    text += c == '<' ? std::string_view("\\u003c") : std::string_view(&c, 1);
  }
  return text;
}

}  // namespace

std::string page_of(const Findings& findings, const ReportOptions& options) {
  Json data = {{"window", options.window_games},
               {"score", score_wording(options.score)},
               {"figures", options.figures_directory().filename().string()},
               {"colours", kColours.size()}};
  if (findings.comparison) data["comparison"] = comparison_json(*findings.comparison);
  Columns columns;
  for (const Section& section : findings.sections) {
    data["sections"].push_back(section_json(section, columns));
  }
  data["columns"] = columns.json();
  return formatted(
      "{}<script id=\"data\" type=\"application/json\">{}</script>\n"
      "<script>{}</script>\n<script>{}</script>\n",
      page_markup(), text_for_script(data), chart_library(), page_script());
}

}  // namespace qrush
