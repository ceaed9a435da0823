#include "settings/combinations.h"

#include <initializer_list>
#include <utility>

#include "base/text.h"
#include "objective/objective.h"
#include "qrush/error.h"
#include "settings/conditions.h"

namespace qrush {
namespace {

using Switches = std::initializer_list<std::pair<std::string_view, bool>>;

void require_off(Switches switches, std::string_view why) {
  for (const auto& [key, is_on] : switches) {
    if (is_on) throw UsageError(formatted("{} {}", key, why));
  }
}

void require_fit_for_a3c(const Config& config) {
  require_off({{"network_form", config.network_form != NetworkForm::kState},
               {"dueling", config.dueling},
               {"atoms", config.atoms > 1},
               {"noisy", config.noisy},
               {"n_step_max", config.n_step_max.has_value()},
               {"double_q", config.double_q},
               {"munchausen", config.munchausen},
               {"prioritized", config.prioritized},
               {"mask_margin", config.mask_margin.has_value()},
               {"epsilon_start", config.epsilon_start > 0},
               {"epsilon_end", config.epsilon_end > 0}},
              "belongs to Q-learning, and A3C needs it off; the preset a3c sets all that up");
}

void require_fit_for_pqn(const Config& config) {
  require_off({{"prioritized", config.prioritized},
               {"n_step_max", config.n_step_max.has_value()},
               {"double_q", config.double_q},
               {"munchausen", config.munchausen}},
              "must be off for PQN, which has neither a replay nor a target network");
}

void require_fit_for_dataset(const Config& config) {
  if (config.algorithm != Algorithm::kDqn) throw UsageError(R"(dataset needs algorithm = "dqn")");
  if (config.conservative_weight > 0 && config.network_form == NetworkForm::kStateAction) {
    throw UsageError("conservative_weight needs a network with an output for each action");
  }
  if (config.target_update_every == 0) {
    throw UsageError("with a dataset, target_update_every must be above 0");
  }
}

}  // namespace

void require_compatible(const Config& config) {
  if (!config.dataset.empty()) require_fit_for_dataset(config);
  if (config.algorithm == Algorithm::kA3c) require_fit_for_a3c(config);
  if (config.algorithm == Algorithm::kPqn) require_fit_for_pqn(config);
  if (config.prioritized && config.algorithm == Algorithm::kFittedQ) {
    throw UsageError("prioritized does not go with fitted-q, which fits every transition");
  }
  if (config.munchausen && config.double_q) {
    throw UsageError("double_q does not go with munchausen, which chooses no next action");
  }
  if (config.dueling && config.network_form == NetworkForm::kStateAction) {
    throw UsageError("dueling needs a network with an output for each action");
  }
  make_objective(config);
  if (has_replay(config) && config.batch_size > config.replay_capacity) {
    throw UsageError(formatted("batch_size ({}) must not be above replay_capacity ({})",
                               config.batch_size, config.replay_capacity));
  }
}

}  // namespace qrush
