#pragma once

#include <string>

#include "agent/agent.h"
#include "base/sections.h"
#include "settings/partial_config.h"
#include "settings/settings.h"

namespace qrush {

/// The schedules that callbacks have put in place of those that a run began with. Where a round is
/// paused depends on the clock, so a change waits for the round's end.
class ScheduleChanges {
 public:
  void ask_for(const Config& wanted) { wanted_toml_ = schedules_toml(wanted); }

  /// `config` with every change so far, also those that still wait.
  Config wanted(Config config) const {
    apply(wanted_toml_, config);
    return config;
  }

  void hand_to(Agent& agent) {
    if (in_force_toml_ == wanted_toml_ || !agent.between_rounds()) return;
    in_force_toml_ = wanted_toml_;
    apply(in_force_toml_, agent.config());
  }

  void persist(Sections& sections, Agent& agent) {
    if (!sections.loading() && wanted_toml_.empty()) return;
    sections.optional("changes", 1,
                      [&](Archive& archive, int) { archive(wanted_toml_, in_force_toml_); });
    if (sections.loading()) apply(in_force_toml_, agent.config());
  }

 private:
  static void apply(const std::string& toml, Config& config) {
    assign(config, parse_settings(toml, "its changed settings"));
  }

  // Both are empty until the first change.
  std::string wanted_toml_;
  std::string in_force_toml_;
};

}  // namespace qrush
