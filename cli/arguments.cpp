#include "arguments.h"

#include <CLI/CLI.hpp>
#include <utility>

#include "base/suggest.h"
#include "base/text.h"
#include "qrush/error.h"
#include "settings/settings.h"
#include "suite_plan.h"

namespace qrush {
namespace {

Override split_assignment(const std::string& text) {
  const size_t equals = text.find('=');
  if (equals == std::string::npos) {
    throw UsageError(formatted("--set takes KEY=VALUE, not '{}'", text));
  }
  using CLI::detail::trim_copy;
  return {trim_copy(text.substr(0, equals)), trim_copy(text.substr(equals + 1))};
}

class Parser {
 public:
  Parser() {
    app_.set_version_flag("--version", "qrush " QRUSH_VERSION);
    app_.option_defaults()->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
    app_.require_subcommand(0, 1);
    app_.footer("Start with `qrush train cartpole`. Counts may be written 2000000, 2e6 or 2M.");

    CLI::App& train = add_verb("train", Arguments::Verb::kTrain, "Train an agent");
    train.add_option("ENV", arguments_.subject, "A name from `qrush list`, or an id: CartPole-v1");
    add_train_options(train);
    add_text(train, "--out", "DIR", arguments_.out, "The run's directory (a new one under runs/)");

    CLI::App& resume = add_verb("resume", Arguments::Verb::kResume, "Continue or extend a run");
    resume.add_option("DIR", arguments_.subject, "The run's directory")->required();
    add_env(resume);
    add_run_options(resume);

    CLI::App& eval = add_verb("eval", Arguments::Verb::kEval, "Score a model over whole games");
    add_model(eval);
    add_game_options(eval, "Games to play (10)");
    add_machine_options(eval);
    eval.add_flag("--json", arguments_.json, "Print one JSON object");

    add_play();
    add_record();
    add_report();
    add_sweep();
    add_suite();

    CLI::App& exporting = add_verb("export", Arguments::Verb::kExport, "Write a model as ONNX");
    add_model(exporting);
    exporting.add_option("--onnx", arguments_.out, "The file to write")
        ->type_name("FILE")
        ->required();

    CLI::App& list = add_verb("list", Arguments::Verb::kList, "Show environments and presets");
    list.add_flag("--settings", arguments_.list_settings, "Show every setting instead");
  }

  Arguments parse(std::span<const std::string> words) {
    if (!words.empty() && !words[0].starts_with('-') && std::ranges::count(verbs_, words[0]) == 0) {
      throw UsageError(formatted("there is no command '{}'{}; see qrush --help", words[0],
                                 did_you_mean(words[0], verbs_)));
    }
    try {
      app_.parse(std::vector<std::string>(words.rbegin(), words.rend()));
    } catch (const CLI::CallForHelp&) {
      return printing(app_.help());
    } catch (const CLI::CallForVersion& version) {
      return printing(formatted("{}\n", version.what()));
    } catch (const CLI::ParseError& error) {
      throw UsageError(formatted("{}; see --help", error.what()));
    }
    if (arguments_.verb == Arguments::Verb::kPrint) {
      throw UsageError(formatted("name a command\n\n{}", app_.help()));
    }
    for (const std::string& text : sets_) arguments_.overrides.push_back(split_assignment(text));
    arguments_.overrides.insert(arguments_.overrides.end(), flags_.begin(), flags_.end());
    return arguments_;
  }

 private:
  static Arguments printing(std::string text) {
    Arguments arguments;
    arguments.text = std::move(text);
    return arguments;
  }

  CLI::App& add_verb(const std::string& name, Arguments::Verb verb, const std::string& help) {
    verbs_.push_back(name);
    return *app_.add_subcommand(name, help)->callback([this, verb] { arguments_.verb = verb; });
  }

  void add_play() {
    PlayOptions& options = arguments_.play;
    CLI::App& play = add_verb("play", Arguments::Verb::kPlay, "Watch a model, live or as a video");
    add_model(play);
    add_text(play, "--video", "FILE", arguments_.out, "Write a .gif or .mp4, and open no window");
    play.add_flag("--show-input", options.show_input, "Also show what the network sees");
    play.add_option("--speed", options.speed, "Multiplies the natural pace (1)")->type_name("X");
    add_game_options(play, "Games to play (1)");
    add_count(play, "--from-step", options.from_step, "Show each game from this step on (0)");
    add_count(play, "--to-step", options.to_step, "Cut each game off at this step (30k)");
    add_count(play, "--patience", options.patience_steps,
              "Cut a game off after this many steps with nothing new; 0 is never");
  }

  void add_record() {
    CLI::App& record =
        add_verb("record", Arguments::Verb::kRecord, "Write a model's play as a data set");
    add_model(record);
    record.add_option("--out", arguments_.out, "The .npz to write")->type_name("FILE")->required();
    add_setting(record, "--steps", "N", "steps", "Steps to play (100k)");
    add_player_options(record);
  }

  void add_report() {
    CLI::App& report =
        add_verb("report", Arguments::Verb::kReport, "Chart runs, as HTML, SVG and CSV");
    report.add_option("DIR", arguments_.report_directories, "Runs, or directories that hold runs")
        ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
        ->required();
    add_text(report, "--out", "FILE", arguments_.out, "The page to write (report.html)");
    add_count(report, "--window", arguments_.report.window_games, "Games to average over (100)");
    const auto keep = [this](const std::string& name) {
      arguments_.report.score = run_score_named(name);
    };
    report.add_option_function<std::string>("--score", keep, "Score a run by its last (games)")
        ->type_name("games|steps|evaluation");
  }

  void add_sweep() {
    CLI::App& sweep =
        add_verb("sweep", Arguments::Verb::kSweep, "Train a grid of runs, or search for settings");
    sweep.add_option("FILE", arguments_.subject, "The sweep, in TOML")->required();
    add_text(sweep, "--ray", "ADDRESS", arguments_.ray_address, "Train on this Ray cluster");
    add_text(sweep, "--out", "DIR", arguments_.out,
             "The sweep's directory (runs/ and FILE's stem)");
    add_count(sweep, "--jobs", arguments_.jobs, "Runs at once (enough to fill the cores)");
  }

  void add_suite() {
    CLI::App& suite =
        add_verb("suite", Arguments::Verb::kSuite, "Train a set of Atari games, and score it");
    suite.add_option("SET", arguments_.subject, formatted("{}, or games: pong,qbert", set_names()))
        ->required();
    add_train_options(suite);
    suite.get_option("--threads")->description("Threads of each run (the cores for each job)");
    suite.add_option("--seeds", arguments_.seeds, "Train each game with each of these seeds")
        ->type_name("1,2,3")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
    add_count(suite, "--jobs", arguments_.jobs, "Runs at once (enough to fill the cores)");
    add_text(suite, "--out", "DIR", arguments_.out, "The suite's directory (runs/SET-LABEL)");
  }

  template <class Count>
  static void add_count(CLI::App& verb, const char* flag, Count& value, const char* help) {
    using Integer = decltype(std::optional(value))::value_type;
    const auto keep = [flag, &value](const std::string& text) {
      const std::optional<int64_t> count = as_count({text});
      if (!count || *count < 0 || !std::in_range<Integer>(*count)) {
        throw UsageError(formatted("{} must be a count, not '{}'", flag, text));
      }
      value = static_cast<Integer>(*count);
    };
    verb.add_option_function<std::string>(flag, keep, help)->type_name("N");
  }

  void add_game_options(CLI::App& verb, const char* episodes_help) {
    add_setting(verb, "--episodes", "N", "eval_episodes", episodes_help);
    add_player_options(verb);
  }

  void add_player_options(CLI::App& verb) {
    add_env(verb);
    add_setting(verb, "--seed", "N", "seed", "Determines every random number (0)");
    add_setting(verb, "--epsilon", "X", "eval_epsilon", "Chance of a random action (the model's)");
  }

  void add_env(CLI::App& verb) {
    add_text(verb, "--env", "ID", arguments_.env, "The Gymnasium environment: package:Env-v0");
    add_text(verb, "--env-kwargs", "JSON", arguments_.env_kwargs, "Its keywords (those recorded)");
    verb.get_option("--env-kwargs")->needs("--env");
  }

  void add_model(CLI::App& verb) {
    verb.add_option("MODEL", arguments_.subject, "A model file, or a run directory for its best")
        ->required();
  }

  static void add_text(CLI::App& verb, const char* flag, const char* placeholder,
                       std::string& value, const char* help) {
    verb.add_option(flag, value, help)->type_name(placeholder);
  }

  // The value stays text, so that the schema reads and checks it like any other.
  void add_setting(CLI::App& verb, const char* flag, const char* placeholder, const char* key,
                   const char* help) {
    const auto keep = [this, key](const std::string& value) { flags_.push_back({key, value}); };
    verb.add_option_function<std::string>(flag, keep, help)->type_name(placeholder);
  }

  // Quoted, since a file may be called 1e3 or [a].
  void add_path(CLI::App& verb, const char* flag, const char* placeholder, const char* key,
                const char* help) {
    const auto keep = [this, key](const std::string& path) {
      if (path.empty()) throw UsageError(formatted("--{} must be a path, and is empty", key));
      flags_.push_back({key, format_setting_value({path})});
    };
    verb.add_option_function<std::string>(flag, keep, help)->type_name(placeholder);
  }

  void add_machine_options(CLI::App& verb) {
    add_setting(verb, "--threads", "N", "threads", "Threads to use (one for each core)");
    add_setting(verb, "--device", "cpu|cuda", "device", "Where to train (cpu)");
  }

  void add_train_options(CLI::App& verb) {
    add_text(verb, "--preset", "NAME", arguments_.preset, "Settings to start from (fast)");
    add_text(verb, "--config", "FILE", arguments_.config_file, "Settings in TOML");
    add_setting(verb, "--seed", "N", "seed", "Determines every random number (0)");
    add_run_options(verb);
    add_path(verb, "--init", "MODEL", "init", "Start from a model file, or a run's best model");
    add_path(verb, "--dataset", "FILE", "dataset", "Learn from this .npz of logged play alone");
  }

  void add_run_options(CLI::App& verb) {
    verb.add_option("--set", sets_, "A setting from `qrush list --settings`; may be repeated")
        ->type_name("KEY=VALUE")
        ->allow_extra_args(false)
        ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
    add_setting(verb, "--steps", "N", "steps", "The run's total steps");
    add_setting(verb, "--stop-score", "X", "stop_score", "Stop at this mean score over 100 games");
    add_setting(verb, "--time-limit", "TIME", "time_limit_seconds", "Stop after 90s, 30m, 2h, ...");
    // In quotes, so that "1e-3" is not read as a number.
    const auto keep_label = [this](const std::string& text) {
      flags_.push_back({"label", format_setting_value({text})});
    };
    verb.add_option_function<std::string>("--label", keep_label, "The arm's name in reports")
        ->type_name("NAME");
    add_machine_options(verb);
  }

  CLI::App app_{"A fast engine for deep Q-learning.", "qrush"};
  Arguments arguments_;
  std::vector<std::string> verbs_;
  std::vector<std::string> sets_;
  std::vector<Override> flags_;
};

}  // namespace

Arguments parse_arguments(std::span<const std::string> words) { return Parser().parse(words); }

}  // namespace qrush
