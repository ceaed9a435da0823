#include "qrush/report.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "base/suggest.h"
#include "base/text.h"
#include "io/file.h"
#include "qrush/error.h"
#include "report/logged_run.h"
#include "report/statistics.h"
#include "settings/schema.h"

namespace qrush {

// The build embeds these: Chart.js, page.html and page.js.
std::string_view chart_library();
std::string_view page_markup();
std::string_view page_script();

namespace {

using Json = nlohmann::json;
using Runs = std::vector<const LoggedRun*>;

/// Parts `runs` by the settings that `counts`, in order of first appearance.
std::vector<Runs> parted(const Runs& runs, const std::function<bool(const std::string&)>& counts) {
  std::map<std::map<std::string, std::string>, size_t> places;
  std::vector<Runs> parts;
  for (const LoggedRun* run : runs) {
    std::map<std::string, std::string> settings = run->settings;
    std::erase_if(settings, [&](const auto& setting) { return !counts(setting.first); });
    const auto [place, is_new] = places.emplace(std::move(settings), parts.size());
    if (is_new) parts.emplace_back();
    parts[place->second].push_back(run);
  }
  return parts;
}

/// An arm is the seeds of one experiment. Runs that differ only in how long they went on, or on how
/// many threads, follow one curve; but if they repeat a seed, that difference is the experiment.
std::vector<Runs> arms_of(const Runs& runs) {
  std::set<std::string> upkeep;
  for (const SettingSection& section : schema()) {
    if (section.use != SettingUse::kManaging) continue;
    for (const Setting& setting : section.settings) upkeep.insert(setting.key);
  }
  const auto is_seed = [](const std::string& key) { return key == "seed"; };
  const auto is_upkeep = [&](const std::string& key) { return upkeep.contains(key); };
  std::vector<Runs> arms;
  for (const Runs& alike :
       parted(runs, [&](auto& key) { return !is_seed(key) && !is_upkeep(key); })) {
    if (parted(alike, is_seed).size() == alike.size()) {
      arms.push_back(alike);
    } else {
      arms.append_range(parted(alike, is_upkeep));
    }
  }
  return arms;
}

/// Five digits are more than a chart shows, and keep the page small. NaN becomes null.
double brief(double value) {
  const std::string text = formatted("{:.4e}", value);
  std::from_chars(text.data(), text.data() + text.size(), value);
  return value;
}

Json run_json(const LoggedRun& run) {
  Json json = {{"directory", run.directory.string()},
               {"settings", run.settings},
               {"outcome", run.outcome},
               {"games", run.games}};
  const auto name = [](LogColumn column) { return std::string(kLogColumnNames[column]); };
  const auto add = [&](LogColumn column, std::span<const LogColumn> axes) {
    json["latest"][name(column)] = run.latest ? (*run.latest)[column] : NAN;
    for (const LogColumn axis : axes) {
      Json& values = json["curves"][name(axis)][name(column)] = Json::array();
      for (const LogRow& row : run.curves.at(axis)) {
        values.push_back(column == kStep ? row[column] : brief(row[column]));
      }
    }
  };
  for (const LogColumn& axis : kAxes) add(axis, {&axis, 1});
  for (const LogColumn measure : kMeasures) add(measure, kAxes);
  return json;
}

Json arm_json(const Runs& runs) {
  Json json;
  std::vector<double> scores;
  // A seed that was run again is no new evidence, so only its longest run counts.
  for (const Runs& of_seed : parted(runs, [](auto& key) { return key == "seed"; })) {
    const LoggedRun* longest = std::ranges::max(of_seed, {}, &LoggedRun::games);
    if (longest->latest) scores.push_back((*longest->latest)[kScore]);
    for (const LoggedRun* run : of_seed) {
      json["runs"].push_back(run_json(*run));
      json["runs"].back()["counts"] = run == longest;
    }
  }
  if (!scores.empty()) {
    const auto [iqm, low, high] = estimate(scores);
    json["score"] = {{"iqm", iqm}, {"low", low}, {"high", high}, {"runs", scores.size()}};
  }
  return json;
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

int write_report(const std::vector<std::filesystem::path>& directories,
                 const ReportOptions& options) {
  if (!lower_case(options.file.extension().string()).starts_with(".htm")) {
    throw UsageError(formatted("a report's name ends in .html, unlike {}", options.file.string()));
  }
  if (options.window_games < 1) throw UsageError("the window must be at least 1 game");
  if (directories.empty()) throw UsageError("name the directories of the runs to report on");
  const std::vector<LoggedRun> runs = read_runs(directories, options.window_games);
  Runs all;
  for (const LoggedRun& run : runs) all.push_back(&run);

  Json data = {{"window", options.window_games}};
  for (const Runs& of_env : parted(all, [](auto& key) { return key == "env"; })) {
    Json section = {{"env", of_env.front()->settings.at("env")}};
    for (const Runs& arm : arms_of(of_env)) section["arms"].push_back(arm_json(arm));
    data["sections"].push_back(std::move(section));
  }
  replace_file(options.file,
               formatted("{}<script id=\"data\" type=\"application/json\">{}</script>\n"
                         "<script>{}</script>\n<script>{}</script>\n",
                         page_markup(), text_for_script(data), chart_library(), page_script()));
  return static_cast<int>(runs.size());
}

}  // namespace qrush
