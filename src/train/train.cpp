#include "train/train.h"

#include <algorithm>

#include "base/text.h"
#include "env/registry.h"
#include "settings/make_config.h"
#include "settings/offline_settings.h"
#include "settings/settings.h"
#include "train/driver.h"

namespace qrush {
namespace {

EnvProvider provider_of(const EnvFactory& custom) {
  return [custom](const Config& config) { return env_source(config, custom); };
}

// What a custom environment is like shows only when one is made.
EnvProvider provider_refusing_unused(const EnvFactory& custom) {
  return [custom](const Config& config) {
    if (custom) {
      return env_source(config, [custom, config](uint64_t seed) {
        std::unique_ptr<Env> env = custom(seed);
        if (env) refuse(unused_by_hand(config, traits_of_custom(env->spec())));
        return env;
      });
    }
    EnvSource native = env_source(config);
    refuse(unused_by_hand(config, traits_of(config, std::nullopt)));
    return native;
  };
}

template <class Action>
void reading_checkpoint(const RunDirectory& directory, const Action& action) {
  try {
    action(directory.path() / kCheckpointFile);
  } catch (const Error& error) {
    throw Error(formatted("cannot resume from {}: {}",
                          (directory.path() / kCheckpointFile).string(), error.what()));
  }
}

// The checkpoint tells this only after the environments, whose seeds depend on it, have been made.
int64_t saved_steps(const RunDirectory& directory) {
  try {
    return read_model_file(directory.path() / kLastModelFile).steps;
  } catch (const Error&) {
    return 1;  // A resume does not need the model, and any count but zero gives new episodes.
  }
}

// config.toml is rewritten as a resume begins, so it may have newer limits than the checkpoint.
Config resumed_config(const RunDirectory& directory,
                      const std::optional<OpenCheckpoint>& checkpoint,
                      const std::vector<Override>& overrides) {
  Config config = checkpoint ? checkpoint->config : Config{};
  if (directory.has(kConfigFile))
    assign(config, read_settings_file(directory.path() / kConfigFile));
  Config before = checkpoint ? checkpoint->config : config;
  for (const auto& [key, value] : overrides) set(config, key, value);
  if (!find_env(before.env) && !find_env(config.env)) {  // The caller's own may be another now.
    before.env = config.env;
    before.env_kwargs = config.env_kwargs;
  }
  require_same_run(before, config);
  validate(config);
  return config;
}

RunStatus drive_to_end(Training& training, const RunDirectory& directory, RunLog& log,
                       const Callbacks& callbacks) {
  RunStatus status = drive(training, directory, log, callbacks);
  if (status.outcome != Outcome::kInterrupted) training.write_play(directory / kPlayFile);
  return status;
}

// Making an environment may change the working directory, so `base` is the one from before.
RunStatus train_from(const std::filesystem::path& base, Config config, const TrainOptions& options,
                     const EnvProvider& envs) {
  validate(config);
  locate_files(config, base);
  std::optional<InitialModel> init;
  if (!config.init.empty()) init.emplace(config.init);
  Training training(config, envs(config));
  if (init) training.start_from(*init);
  auto directory = RunDirectory::create(options.directory, base, training.config);
  try {
    // From here on the run needs nothing that lies outside its directory and may not last.
    if (init) write_model_file(*directory / kInitialModelFile, std::exchange(init, {})->file);
    if (config.dataset.starts_with(kDatasetInMemory)) training.save(*directory / kCheckpointFile);
    RunLog log(*directory, training);
    return drive_to_end(training, *directory, log, options.callbacks);
  } catch (const UsageError&) {
    // What a compressed replay will need is known only after its first frames.
    if (!directory->has(kCheckpointFile)) RunDirectory::discard(std::move(directory));
    throw;
  }
}

// Empty if it has been deleted, which does not matter to an absolute path.
std::filesystem::path working_directory() {
  std::error_code ignored;
  return std::filesystem::current_path(ignored);
}

}  // namespace

RunStatus train(const Config& config, const TrainOptions& options, const EnvProvider& envs) {
  return train_from(working_directory(), config, options, envs);
}

RunStatus train(ConfigSources sources, const TrainOptions& options, const EnvProvider& envs) {
  const std::filesystem::path base = working_directory();
  const EnvSource source = envs(draft_config(sources));
  sources.profile = source.profile;
  if (!sources.file.empty()) sources.file = base / sources.file;
  const auto [config, unused] = resolve(sources, base);
  refuse(unused);
  return train_from(base, config, options, [&](const Config&) { return EnvSource(source); });
}

RunStatus resume(const std::filesystem::path& path, const ResumeOptions& options,
                 const EnvProvider& envs, EnvChooser chooser) {
  const auto directory = RunDirectory::open(path);
  // A run that was killed before its first checkpoint starts over, and takes the same steps.
  std::optional<OpenCheckpoint> checkpoint;
  if (directory.has(kCheckpointFile)) {
    reading_checkpoint(directory, [&](const auto& file) { checkpoint.emplace(file); });
  } else if (directory.has(kLastModelFile) || directory.has(kBestModelFile)) {
    throw UsageError(formatted("{} has lost its {}, and starting over would replace its models",
                               path.string(), kCheckpointFile));
  }
  const Config config = resumed_config(directory, checkpoint, options.overrides);
  if (checkpoint && (config.env != checkpoint->config.env ||
                     config.env_kwargs != checkpoint->config.env_kwargs)) {
    chooser = EnvChooser::kCaller;
  }
  Training training(config, envs(config),
                    checkpoint ? std::optional(saved_steps(directory)) : std::nullopt);
  if (checkpoint) {
    reading_checkpoint(directory, [&](const auto&) { training.restore(*checkpoint); });
  } else if (directory.has(kInitialModelFile) && !config.init.empty()) {
    training.start_from(InitialModel(directory.path() / kInitialModelFile));
  } else if (!config.init.empty()) {
    training.start_from(InitialModel(config.init));
  }
  checkpoint.reset();

  if (config.steps < training.agent().steps()) {
    throw UsageError(formatted("steps is the run's total, {}, but it has already taken {}",
                               config.steps, training.agent().steps()));
  }
  const auto overridden = [&](std::string_view key) {
    return std::ranges::any_of(options.overrides, [&](const Override& o) { return o.key == key; });
  };
  if (training.reached_stop_score() && overridden("steps") && !overridden("stop_score")) {
    training.config.stop_score.reset();
  }
  RunLog log(directory, training);
  if (chooser == EnvChooser::kCaller && config.steps > training.agent().steps()) {
    if (const std::optional<ModelFile> displaced = training.distrust_scores()) {
      write_model_file(directory / formatted("best-{}.safetensors", displaced->steps), *displaced);
    }
  }
  if (!options.overrides.empty() || !directory.has(kConfigFile)) {
    directory.write_config(training.config);
  }
  return drive_to_end(training, directory, log, options.callbacks);
}

RunStatus train(const Config& config, const TrainOptions& options) {
  Config labelled = config;
  if (options.env && config.env.empty()) labelled.env = "custom";
  return train(labelled, options, provider_refusing_unused(options.env));
}

RunStatus resume(const std::filesystem::path& directory, const ResumeOptions& options) {
  return resume(directory, options, provider_of(options.env),
                options.env ? EnvChooser::kCaller : EnvChooser::kSettings);
}

}  // namespace qrush
