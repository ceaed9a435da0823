#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "env/env_group.h"
#include "qrush/config.h"

namespace qrush {

/// Where a run's environments come from.
struct EnvSource {
  /// Makes one environment: for evaluation, and for training unless `group` is set.
  EnvFactory single{};
  /// Makes the training environments, where they come only as a group. Its size is `num_envs`.
  std::function<std::unique_ptr<EnvGroup>(ThreadPool&)> group{};
  /// The list by whose positions others number the actions. If empty, the spec's own.
  std::vector<std::string> known_actions{};

  std::vector<int> action_numbers(const EnvSpec& spec) const;
};

/// Gives the environments for a run's settings.
using EnvProvider = std::function<EnvSource(const Config&)>;

/// `custom`, or if that is empty, the native environment that `config` names.
EnvSource env_source(const Config& config, const EnvFactory& custom = {});

/// Throws UsageError for a spec outside the limits of docs/files.md.
void validate(const EnvSpec& spec);

/// Throws Error unless the environment is the kind that a saved network was trained on.
void require_same_spec(const EnvSpec& trained_on, const EnvSpec& environment);

/// `threads`, with zero standing for every available core.
int thread_count(int threads);

}  // namespace qrush
