#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <sstream>

#include "base/text.h"
#include "bindings.h"
#include "command.h"
#include "dataset_bindings.h"
#include "env/registry.h"
#include "gym_source.h"
#include "os/process.h"
#include "os/signals.h"
#include "progress.h"
#include "setting_texts.h"
#include "settings/make_config.h"
#include "settings/settings.h"
#include "train/train.h"
#include "train/training.h"

namespace qrush {
namespace {

using Path = std::filesystem::path;

/// Runs `run(callbacks, envs)` without the GIL. `hooks` is a qrush._training.Hooks.
template <class Run>
auto with_hooks(nb::handle hooks, const Run& run) {
  const os::DeferredTermination termination;
  std::atomic<bool>* const interrupted = termination.interrupted();
  const auto calling = [&](nb::handle function) {
    return [function, interrupted](const auto& argument) {
      return in_python(interrupted, [&] {
        return nb::cast<bool>(function(nb::cast(argument, nb::rv_policy::copy)));
      });
    };
  };
  // Python also handles Ctrl-C as it runs the progress hook.
  const nb::object on_progress = hooks.attr("progress");
  const nb::object on_episode = hooks.attr("episode");
  Callbacks callbacks{.on_progress = calling(on_progress), .interrupt = interrupted};
  if (!hooks.attr("on_episode").is_none()) callbacks.on_episode = calling(on_episode);
  callbacks.on_start = [hooks, interrupted](LiveRun& live) {
    in_python(interrupted, [&] { hooks.attr("start")(nb::cast(&live, nb::rv_policy::reference)); });
  };

  const EnvProvider gym = [hooks, interrupted](const Config& config) {
    return in_python(interrupted, [&] {
      const nb::object source = hooks.attr("open")(to_toml(config));
      return with_python_datasets(gym_source(source, interrupted), source.attr("spaces"),
                                  hooks.attr("dataset"));
    });
  };
  const EnvProvider any =
      hooks.attr("envs").is_none()
          ? native_or(gym, nb::cast<std::string>(hooks.attr("named").attr("env")))
          : gym;
  const EnvProvider envs = [&, on_ray = !hooks.attr("cluster").is_none()](const Config& config) {
    EnvSource source = any(config);
    if (on_ray && !source.group) {
      throw UsageError(
          formatted("only Python environments step on Ray, and {} is native", config.env));
    }
    if (source.open_dataset) return source;
    return in_python(interrupted, [&] {
      return with_python_datasets(std::move(source), nb::none(), hooks.attr("dataset"));
    });
  };
  const nb::gil_scoped_release released;
  return run(callbacks, envs);
}

RunStatus train_with(nb::handle hooks, const SettingTexts& settings,
                     const std::optional<Path>& file, const std::optional<Path>& out) {
  const ConfigSources sources{
      .file = file.value_or(""), .overrides = overrides_of(settings), .allow_custom_env = true};
  return with_hooks(hooks, [&](const Callbacks& callbacks, const EnvProvider& envs) {
    return train(sources, {.directory = out.value_or(""), .callbacks = callbacks}, envs);
  });
}

RunStatus resume_with(nb::handle hooks, const SettingTexts& settings, const Path& directory) {
  const auto chooser = hooks.attr("envs").is_none() ? EnvChooser::kSettings : EnvChooser::kCaller;
  return with_hooks(hooks, [&](const Callbacks& callbacks, const EnvProvider& envs) {
    return resume(directory, {.overrides = overrides_of(settings), .callbacks = callbacks}, envs,
                  chooser);
  });
}

/// A run's settings as TOML, and why each unused one is so. `build` also sets the run up in memory.
std::pair<std::string, SettingTexts> examine_with(nb::handle hooks, const SettingTexts& settings,
                                                  bool build) {
  ConfigSources sources{.overrides = overrides_of(settings), .allow_custom_env = true};
  return with_hooks(hooks, [&](const Callbacks&, const EnvProvider& envs) {
    const EnvSource source = envs(draft_config(sources));
    sources.profile = source.profile;
    const auto [config, unused] = resolve(sources);
    if (build) {
      Training training(config, source);
      if (!config.init.empty()) training.start_from(InitialModel(config.init));
    }
    SettingTexts reasons;
    for (const auto& [key, reason] : unused) reasons.emplace_back(key, reason);
    return std::pair(to_toml(config), reasons);
  });
}

/// The functions are those of qrush.__main__.
int command_with(const std::vector<nb::bytes>& arguments, nb::handle open, nb::handle sweep,
                 nb::handle explain) {
  std::vector<std::string> words;
  words.reserve(arguments.size());
  for (const nb::bytes& word : arguments) words.emplace_back(word.c_str(), word.size());
  const auto open_envs = [open](const Config& config, const Arguments& asked,
                                const Policy* policy) {
    return with_usage_errors(nullptr, [&] {
      const auto saved =
          asked.verb == Arguments::Verb::kTrain ? std::nullopt : std::optional<Path>(asked.subject);
      const bool drawn = asked.verb == Arguments::Verb::kPlay;
      const auto bytes = [](const std::string& text) {
        return nb::bytes(text.data(), text.size());
      };
      const nb::object source =
          open(to_toml(config), saved, bytes(asked.env), bytes(asked.env_kwargs), drawn);
      return with_python_datasets(gym_source(source, nullptr, policy), source.attr("spaces"),
                                  nb::none());
    });
  };
  const auto explain_error = [explain](const std::exception& error) {
    const auto* const raised = dynamic_cast<const nb::python_error*>(&error);
    if (raised == nullptr) return std::string(error.what());
    return in_python(nullptr, [&] { return nb::cast<std::string>(explain(raised->value())); });
  };
  const auto run_sweep = [sweep](const Arguments& asked) {
    return with_usage_errors(nullptr, [&] {
      const auto out = asked.out.empty() ? std::nullopt : std::optional<Path>(asked.out);
      return static_cast<ExitStatus>(
          nb::cast<int>(sweep(Path(asked.subject), out, asked.ray_address, asked.jobs)));
    });
  };
  const nb::gil_scoped_release released;
  return run_command(words, {.terminal_columns = os::stderr_columns,
                             .other_envs = open_envs,
                             .sweep = run_sweep,
                             .explain = explain_error});
}

/// The command's progress display, as text for a Python stream.
class ProgressText {
 public:
  nb::bytes render(const RunStatus& status, int columns) {
    columns_ = columns;
    text_.str("");
    display_.show(status);
    return nb::bytes(text_.view().data(), text_.view().size());
  }

 private:
  int columns_ = 0;
  std::ostringstream text_;
  ProgressDisplay display_{text_, [this] { return columns_; }};
};

void bind_progress(nb::module_& module) {
  nb::class_<Episode>(module, "Episode", "One whole game: a row of episodes.csv.",
                      nb::dynamic_attr())
      .def_ro("number", &Episode::number, "Counted from one.")
      .def_ro("step", &Episode::step, "The run's step count when the game ended.")
      .def_ro("seconds", &Episode::seconds)
      .def_ro("score", &Episode::score)
      .def_ro("length", &Episode::length)
      .def_ro("epsilon", &Episode::epsilon)
      .def_ro("mean_max_q", &Episode::mean_max_q)
      .def_ro("mean_loss", &Episode::mean_loss)
      .def("__repr__", [](const Episode& self) {
        return formatted("<Episode {} at step {}: score {:g}, length {}>", self.number, self.step,
                         self.score, self.length);
      });
  nb::class_<RunStatus>(module, "Status", "Where a run stands. Counts include all before a resume.",
                        nb::dynamic_attr())
      .def_ro("directory", &RunStatus::directory)
      .def_prop_ro("outcome", [](const RunStatus& self) { return outcome_name(self.outcome); })
      .def_ro("steps", &RunStatus::steps)
      .def_ro("total_steps", &RunStatus::total_steps)
      .def_ro("updates", &RunStatus::updates)
      .def_ro("episodes", &RunStatus::episodes)
      .def_ro("seconds", &RunStatus::seconds)
      .def_ro("epsilon", &RunStatus::epsilon)
      .def_ro("mean_score_100", &RunStatus::mean_score_100, "None before the first game ends.")
      .def("__repr__", [](const RunStatus& self) {
        return formatted("<Status: step {} of {}, {} games>", self.steps, self.total_steps,
                         self.episodes);
      });
  const nb::call_guard<GilRelease> without_gil;
  nb::class_<LiveRun>(module, "LiveRun")
      .def("log", &LiveRun::log)
      .def(
          "model", [](const LiveRun& self) { return ModelFile(self.policy().model()); },
          without_gil)
      .def("settings_toml", [](const LiveRun& self) { return to_toml(self.config()); })
      .def("set",
           [](LiveRun& self, const SettingTexts& changes) { self.set(overrides_of(changes)); });
  nb::class_<ProgressText>(module, "ProgressText")
      .def(nb::init<>())
      .def("render", &ProgressText::render);
}

}  // namespace

void bind_training(nb::module_& module) {
  bind_progress(module);
  module.def("train", train_with, nb::arg(), nb::arg(), nb::arg().none(), nb::arg().none());
  module.def("resume", resume_with);
  module.def("examine", examine_with);
  module.def("command", command_with);
  module.def("resolve", [](const SettingTexts& settings) {
    return to_toml(draft_config({.overrides = overrides_of(settings), .allow_custom_env = true}));
  });
  module.def("available_cores", [] { return thread_count(0); });
  module.def("is_native", [](std::string_view name) { return find_env(name).has_value(); });
  module.def("require_native", [](std::string_view name) { require_env(name); });
}

}  // namespace qrush
