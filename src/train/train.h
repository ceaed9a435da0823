#pragma once

#include "policy/env_source.h"
#include "qrush/train.h"

namespace qrush {

/// Who chose a resumed run's environment. One of the caller's may not be the one that it had.
enum class EnvChooser { kSettings, kCaller };

// As the public functions, for front ends whose environments are not all made by an EnvFactory.
// `envs` takes the place of `options.env`.

RunStatus train(const Config& config, const TrainOptions& options, const EnvProvider& envs);
/// Fits the settings to the environment's profile, which is known only once it has been made.
RunStatus train(ConfigSources sources, const TrainOptions& options, const EnvProvider& envs);
RunStatus resume(const std::filesystem::path& path, const ResumeOptions& options,
                 const EnvProvider& envs, EnvChooser chooser = EnvChooser::kSettings);

}  // namespace qrush
