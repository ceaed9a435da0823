#include "suite_plan.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "base/resources.h"
#include "base/suggest.h"
#include "base/text.h"
#include "env/atari/ids.h"
#include "env/registry.h"
#include "io/run_files.h"
#include "qrush/error.h"
#include "qrush/train.h"
#include "report/run_progress.h"
#include "settings/schema.h"
#include "settings/settings.h"

namespace qrush {
namespace {

namespace fs = std::filesystem;

GameSet set_named(const std::string& subject) {
  std::vector<std::string> names;
  for (const GameSet& set : game_sets()) {
    if (set.name == as_word({subject})) return set;
    names.push_back(set.name);
  }
  if (lower_case(subject).starts_with("atari")) {
    throw UsageError(formatted("there is no set '{}'{}; the sets are {}", subject,
                               did_you_mean(subject, names), set_names()));
  }
  GameSet listed;
  for (const SettingValue& game : as_list({subject})) {
    listed.games.push_back(std::get<std::string>(game.held));
  }
  if (listed.games.empty()) throw UsageError(formatted("name games, or one of {}", set_names()));
  return listed;
}

/// A game's short name stands for its id in ALE's fifth version. Any other id is the user's choice.
std::string id_of(std::string_view name) {
  const EnvName env = require_env(name);
  const bool is_short_name_of_game = env.family == "atari" && env.settings_toml.empty();
  return is_short_name_of_game ? atari::ids_of(env.name).front().id : std::string(name);
}

Config config_of(const Arguments& arguments, std::string_view game, const std::string& seed) {
  ConfigSources sources{id_of(game), arguments.preset, arguments.config_file, arguments.overrides};
  if (!seed.empty()) sources.overrides.push_back({"seed", seed});
  return make_config(sources);
}

fs::path default_directory(const SuitePlan& plan, const std::string& label) {
  constexpr size_t kMostNamedGames = 3;
  std::string name = plan.set.name;
  if (name.empty())
    name =
        plan.set.games.size() > kMostNamedGames ? "suite" : lower_case(join(plan.set.games, "+"));
  if (!label.empty()) name += "-" + label;
  const auto unsafe = [](unsigned char c) {
    return c < 128 && std::isalnum(c) == 0 && c != '-' && c != '+';
  };
  std::ranges::replace_if(name, unsafe, '_');
  return fs::path("runs") / name;
}

/// A time limit counts all of a run's time, over every resume.
bool is_complete(const SuiteRun& run) {
  const RunProgress progress = read_progress(run.directory);
  const std::optional<double>& limit = run.config.time_limit_seconds;
  return progress.outcome == outcome_name(Outcome::kFinished) ||
         progress.outcome == outcome_name(Outcome::kReachedScore) ||
         (progress.outcome != outcome_name(Outcome::kRunning) && limit &&
          progress.seconds >= *limit);
}

void require_alike(const fs::path& run, const Config& stored, const Config& wanted,
                   bool threads_matter) {
  std::vector<std::string> differences;
  for (const Setting& setting : all_settings()) {
    if (setting.key == "checkpoint_every" || (setting.key == "threads" && !threads_matter))
      continue;
    if (setting.text(stored) == setting.text(wanted)) continue;
    differences.push_back(
        formatted("{} = {}, not {}", setting.key, setting.text(stored), setting.text(wanted)));
  }
  if (differences.empty()) return;
  throw UsageError(formatted(
      "{} is a run of other settings ({}); repeat its options, or choose another directory with "
      "--out",
      run.string(), join(differences, "; ")));
}

/// Runs of other games and seeds count too, since a report on the directory would take them in.
void require_one_recipe(const SuitePlan& plan, const Arguments& arguments, bool threads_matter) {
  const auto planned = plan.seeds | std::views::join;
  std::error_code error;
  for (const auto& entry : fs::recursive_directory_iterator(plan.directory, error)) {
    const fs::path run = entry.path().parent_path();
    if (entry.path().filename() != kConfigFile || entry.path() == arguments.config_file) continue;
    const auto own = std::ranges::find(planned, run, &SuiteRun::directory);
    if (own == planned.end() && !exists(run / kEpisodesFile, error)) continue;
    Config stored;
    assign(stored, read_settings_file(entry.path()));
    if (own != planned.end()) {
      require_alike(run, stored, own->config, threads_matter);
      continue;
    }
    if (!find_env(stored.env)) {
      throw UsageError(
          formatted("{} is not a suite's run; choose another directory with --out", run.string()));
    }
    const Config wanted = config_of(arguments, stored.env, std::to_string(stored.seed));
    require_alike(run, stored, wanted, /*threads_matter=*/false);
  }
}

// Under a time limit the threads decide how far a run gets, so spare cores are left idle.
void share_cores(SuitePlan& plan, int asked_jobs, int unfinished) {
  constexpr int kThreadsOfTimedRun = 2;  // The presets' schedules count on as many.
  const int cores = available_cores();
  const Config& first = plan.seeds[0][0].config;
  int threads = first.threads;
  if (threads == 0 && first.time_limit_seconds) {
    threads = std::clamp(cores / std::max(asked_jobs, 1), 1, kThreadsOfTimedRun);
  }
  const int jobs = asked_jobs > 0 ? asked_jobs : cores / std::max(threads, 1);
  plan.jobs = std::max(std::min(jobs, unfinished), 1);
  if (threads == 0) threads = std::max(cores / plan.jobs, 1);
  for (SuiteRun& run : plan.seeds | std::views::join) run.config.threads = threads;
}

void refuse_overrides_of_the_suite(const Arguments& arguments) {
  const auto given = [&](std::string_view key) {
    return std::ranges::contains(arguments.overrides, key, &Override::key);
  };
  if (given("env")) throw UsageError("env would have no effect: SET names the games");
  if (given("seed") && !arguments.seeds.empty())
    throw UsageError("give --seed or --seeds, not both");
}

}  // namespace

SuitePlan plan_suite(const Arguments& arguments) {
  refuse_overrides_of_the_suite(arguments);
  SuitePlan plan{.set = set_named(arguments.subject), .directory = arguments.out, .seeds = {}};
  for (const std::string& seed :
       arguments.seeds.empty() ? std::vector<std::string>(1) : arguments.seeds) {
    std::vector<SuiteRun>& runs = plan.seeds.emplace_back();
    for (const std::string& game : plan.set.games)
      runs.push_back({config_of(arguments, game, seed), {}});
  }
  const Config& first = plan.seeds[0][0].config;
  if (plan.directory.empty()) plan.directory = default_directory(plan, first.label);

  std::set<fs::path> directories;
  int unfinished = 0;
  for (SuiteRun& run : plan.seeds | std::views::join) {
    run.directory = plan.directory / run.config.env / formatted("seed-{}", run.config.seed);
    if (!directories.insert(run.directory).second) {
      throw UsageError(
          formatted("{} with seed {} is named twice", run.config.env, run.config.seed));
    }
    run.complete = is_complete(run);
    if (!run.complete) ++unfinished;
  }
  share_cores(plan, arguments.jobs, unfinished);
  require_one_recipe(plan, arguments, first.time_limit_seconds && unfinished > 0);
  return plan;
}

std::string set_names() { return join(game_sets() | std::views::transform(&GameSet::name), ", "); }

}  // namespace qrush
