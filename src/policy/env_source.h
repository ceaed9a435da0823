#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "env/env_group.h"
#include "io/npz_file.h"
#include "qrush/policy.h"
#include "qrush/settings.h"

namespace qrush {

/// Where a run's environments come from.
struct EnvSource {
  /// Makes one environment: for evaluation, and for training unless `group` is set.
  EnvFactory single{};
  /// Makes the training environments, where they come only as a group. Its size is `num_envs`,
  /// times the players of each.
  std::function<std::unique_ptr<EnvGroup>(const Config&)> group{};
  /// The list by whose positions others number the actions. If empty, the spec's own.
  std::vector<std::string> known_actions{};
  int first_action_number = 0;
  /// As in EvalOptions, ConfigSources and ModelFile.
  int concurrent_games = EvalOptions{}.concurrent_games;
  EnvProfile profile{};
  std::function<std::string()> spaces_json = [] { return std::string(); };
  /// For data sets whose arrays are not in a file, or not as the spec has them: what gives those
  /// of the setting `dataset` in the spec's form, and what takes recorded ones out of it.
  std::function<Arrays(const std::string&)> open_dataset{};
  std::function<Arrays(const Arrays&)> decode_dataset{};

  std::vector<int> action_numbers(const EnvSpec& spec) const;

  /// For a run that has taken `steps`. Environments that cannot restore their state get seeds that
  /// follow from that count too, so that they do not play the run's first episodes again.
  std::unique_ptr<EnvGroup> training_group(Config config, int64_t steps, ThreadPool& pool) const;
};

/// Gives the environments for a run's settings.
using EnvProvider = std::function<EnvSource(const Config&)>;

/// `custom`, or if that is empty, the native environment that `config` names.
EnvSource env_source(const Config& config, const EnvFactory& custom = {});

/// Native environments, and those of `others`, if it is not empty, for any other name. `named` is
/// the environment that the user asks for in place of the one in the settings.
EnvProvider native_or(const EnvProvider& others, const std::string& named = "");

/// Throws UsageError for a spec outside the limits of docs/files.md.
void validate(const EnvSpec& spec);

/// Throws Error unless the environment is the kind that a saved network was trained on.
void require_same_spec(const EnvSpec& trained_on, const EnvSpec& environment);

/// `threads`, with zero standing for every available core.
int thread_count(int threads);

}  // namespace qrush
