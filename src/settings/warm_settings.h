#pragma once

#include "io/model_file.h"
#include "settings/chosen.h"

namespace qrush {

/// The model that the setting `init` names, with its settings.
struct InitialModel {
  /// Throws UsageError if there is none, and Error if it is damaged.
  explicit InitialModel(const std::filesystem::path& path);

  /// Whether its outputs mean in a run what they meant to it. If not, the run keeps only its body.
  bool has_head_for(const Config& run, const EnvSpec& spec) const;

  /// Throws UsageError unless a run has its observations and its body.
  void require_body_for(const Config& run, const EnvSpec& spec) const;

  ModelFile file;
  Config config;
};

/// Gives a run the model's network and its view of the environment, in all that the user has not
/// chosen.
void adopt_network(Config& config, const InitialModel& model, const IsChosen& is_chosen);

/// Likewise for what lets a run in environments of `spec` go on from the model's skill.
void preserve_skill(Config& config, const InitialModel& model, const EnvSpec& spec,
                    const IsChosen& is_chosen);

}  // namespace qrush
