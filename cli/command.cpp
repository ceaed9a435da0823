#include "command.h"

#include "base/text.h"
#include "dataset/writing.h"
#include "env/registry.h"
#include "eval_report.h"
#include "listing.h"
#include "os/process.h"
#include "os/signals.h"
#include "progress.h"
#include "settings/settings.h"
#include "suite.h"
#include "train/train.h"

namespace qrush {
namespace {

EnvProvider env_provider(const Arguments& arguments, const CommandContext& context,
                         const Policy* policy = nullptr) {
  if (!arguments.env_kwargs.empty() && (!context.other_envs || find_env(arguments.env))) {
    throw UsageError(
        "--env-kwargs is for Gymnasium's environments, in the Python package's command");
  }
  if (!context.other_envs) return native_or({}, arguments.env);
  const auto others = [&arguments, &context, policy](const Config& config) {
    return context.other_envs(config, arguments, policy);
  };
  return native_or(others, arguments.env);
}

/// A run records the environment that it goes on in.
std::vector<Override> resume_overrides(const Arguments& arguments) {
  std::vector<Override> overrides = arguments.overrides;
  if (!arguments.env.empty() && !find_env(arguments.env))
    overrides.push_back({"env", arguments.env});
  if (!arguments.env_kwargs.empty()) overrides.push_back({"env_kwargs", arguments.env_kwargs});
  return overrides;
}

ExitStatus train_or_resume(const Arguments& arguments, const CommandContext& context) {
  const ConfigSources sources{.env = arguments.subject,
                              .preset = arguments.preset,
                              .file = arguments.config_file,
                              .overrides = arguments.overrides,
                              .allow_custom_env = static_cast<bool>(context.other_envs)};
  const EnvProvider envs = env_provider(arguments, context);
  const os::StopSignals signals;
  ProgressDisplay display(context.messages, context.terminal_columns);
  const auto show = [&](const RunStatus& status) {
    display.show(status);
    return true;
  };
  const Callbacks callbacks{.on_progress = show, .interrupt = &os::StopSignals::received()};
  const RunStatus status =
      arguments.verb == Arguments::Verb::kTrain
          ? train(sources, {.directory = arguments.out, .callbacks = callbacks}, envs)
          : resume(arguments.subject,
                   {.overrides = resume_overrides(arguments), .callbacks = callbacks}, envs);
  display.show(status);
  context.results << closing_message(status) << std::flush;
  return status.outcome == Outcome::kInterrupted ? kInterrupted : kDone;
}

/// Applies the flags that `eval`, `play` and `record` share, and loads the model.
template <class Options>
Policy prepare_games(const Arguments& arguments, Options& options, int default_threads) {
  Config asked;
  asked.threads = default_threads;
  constexpr bool kCountsGames = requires { options.episodes; };
  if constexpr (kCountsGames) asked.eval_episodes = options.episodes;
  for (const auto& [key, value] : arguments.overrides) {
    set(asked, key, value);
    if (key == "eval_epsilon") options.epsilon = asked.eval_epsilon;
  }
  if (asked.device != DeviceKind::kCpu) {
    throw UsageError("--device cuda is for training; a saved model computes on the CPU");
  }
  if constexpr (kCountsGames) {
    options.episodes = asked.eval_episodes;
  } else {
    options.steps = asked.steps;
  }
  options.seed = asked.seed;
  return Policy(arguments.subject, asked.threads);
}

std::string run_eval(const Arguments& arguments, const CommandContext& context) {
  EvalOptions options;
  Policy policy = prepare_games(arguments, options, /*default_threads=*/0);
  const EnvSource source = env_provider(arguments, context, &policy)(policy.config());
  options.env = source.single;
  options.concurrent_games = source.concurrent_games;
  const Evaluation evaluation = evaluate(policy, options);
  return arguments.json ? eval_json(policy, evaluation) : eval_text(policy, evaluation);
}

struct Interruption {};

void leave_if_signalled() {
  if (os::StopSignals::received()) throw Interruption{};
}

std::string run_play(const Arguments& arguments, const CommandContext& context) {
  PlayOptions options = arguments.play;
  Policy policy = prepare_games(arguments, options, /*default_threads=*/1);
  options.video = arguments.out;
  options.env = env_provider(arguments, context, &policy)(policy.config()).single;
  const os::StopSignals signals;
  options.poll = leave_if_signalled;
  std::string text;
  int number = 0;
  for (const PlayedGame& game : play(policy, options)) {
    text += formatted("game {}: score {:g} in {} steps ({})\n", ++number, game.score, game.length,
                      ending_name(game.ending));
    if (game.length <= options.from_step)
      text += "  it ended before --from-step, so only its end is shown\n";
  }
  return arguments.out.empty() ? text : formatted("{}Wrote {}\n", text, arguments.out);
}

std::string run_record(const Arguments& arguments, const CommandContext& context) {
  RecordOptions options;
  Policy policy = prepare_games(arguments, options, /*default_threads=*/1);
  const EnvSource source = env_provider(arguments, context, &policy)(policy.config());
  const os::StopSignals signals;
  options.poll = leave_if_signalled;
  const Evaluation games = record(policy, arguments.out, options, source);
  const std::string text = formatted("Wrote {} with {} steps", arguments.out, options.steps);
  if (games.scores.empty()) return text + "\n";
  return formatted("{}; mean score {:.1f} over {} games\n", text, games.mean(),
                   games.scores.size());
}

std::string run_report(const Arguments& arguments) {
  ReportOptions options = arguments.report;
  if (!arguments.out.empty()) options.file = arguments.out;
  const std::vector<std::string>& directories = arguments.report_directories;
  const int runs = write_report({directories.begin(), directories.end()}, options);
  return formatted("Wrote {} with {} run{}, and its figures in {}\n", options.file.string(), runs,
                   runs == 1 ? "" : "s", options.figures_directory().string());
}

ExitStatus dispatch(const Arguments& arguments, const CommandContext& context) {
  switch (arguments.verb) {
    case Arguments::Verb::kTrain:
    case Arguments::Verb::kResume:
      return train_or_resume(arguments, context);
    case Arguments::Verb::kEval:
      context.results << run_eval(arguments, context);
      break;
    case Arguments::Verb::kPlay:
      context.results << run_play(arguments, context);
      break;
    case Arguments::Verb::kRecord:
      context.results << run_record(arguments, context);
      break;
    case Arguments::Verb::kReport:
      context.results << run_report(arguments);
      break;
    case Arguments::Verb::kSweep:
      if (context.sweep) return context.sweep(arguments);
      throw UsageError(
          "sweep needs the Python package's extra, qrush[sweep]. In a checkout, use `./run sweep`, "
          "or `pip install '.[sweep]'` and the qrush command that it installs");
    case Arguments::Verb::kSuite:
      return run_suite(arguments, context);
    case Arguments::Verb::kExport:
      Policy(arguments.subject).export_onnx(arguments.out);
      break;
    case Arguments::Verb::kList:
      context.results << (arguments.list_settings ? settings_reference() : environment_listing());
      break;
    case Arguments::Verb::kPrint:
      context.results << arguments.text;
      break;
  }
  if (!context.results.flush()) throw Error("cannot write the results to standard output");
  return kDone;
}

}  // namespace

ExitStatus run_command(std::span<const std::string> words, const CommandContext& context) {
  const os::AnsiTerminal terminal;
  const auto fail = [&](ExitStatus status, std::string_view reason) {
    context.messages << formatted("qrush: {}\n", reason) << std::flush;
    return status;
  };
  try {
    return dispatch(parse_arguments(words), context);
  } catch (const Interruption&) {
    return fail(kInterrupted, "interrupted");
  } catch (const UsageError& error) {
    return fail(kWrongUsage, error.what());
  } catch (const std::bad_alloc&) {
    return fail(kFailed, "out of memory");
  } catch (const std::exception& error) {
    return fail(kFailed, context.explain(error));
  }
}

}  // namespace qrush
