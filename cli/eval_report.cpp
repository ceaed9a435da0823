#include "eval_report.h"

#include <algorithm>

#include "base/text.h"
#include "env/registry.h"
#include "env/rover.h"
#include "io/json_text.h"

namespace qrush {
namespace {

/// As [cell][action], in the rover's own rewards.
struct QTables {
  std::vector<std::vector<double>> learned;
  std::vector<std::vector<double>> exact;
};

std::optional<QTables> rover_tables(Policy& policy) {
  const Config& config = policy.config();
  const std::optional<EnvName> env = find_env(config.env);
  if (!env || env->name != "rover" || config.algorithm == Algorithm::kA3c) return std::nullopt;
  QTables tables;
  try {
    for (const auto& [left, right] : exact_rover_q(config)) tables.exact.push_back({left, right});
  } catch (const UsageError&) {
    return std::nullopt;  // The values have no limit, but the games still have scores.
  }
  for (int cell = 0; cell < config.rover_cells; ++cell) {
    std::vector<float> one_hot(config.rover_cells);
    one_hot[cell] = 1;
    const std::vector<float> q = policy.q_values(one_hot);
    tables.learned.push_back({q[0] / config.reward_scale, q[1] / config.reward_scale});
  }
  return tables;
}

}  // namespace

std::string eval_text(Policy& policy, const Evaluation& evaluation) {
  const auto [worst, best] = std::ranges::minmax(evaluation.scores);
  std::string text = formatted(
      "{} after {} steps, over {} games: mean {:.2f}, std {:.2f}, worst {:g}, best {:g}\n",
      policy.config().env, policy.trained_steps(), evaluation.scores.size(), evaluation.mean(),
      evaluation.standard_deviation(), worst, best);
  if (const auto tables = rover_tables(policy)) {
    text += formatted("\ncell{:>12}{:>10}{:>12}{:>10}\n", "Q(left)", "exact", "Q(right)", "exact");
    for (size_t cell = 0; cell < tables->exact.size(); ++cell) {
      const auto& learned = tables->learned[cell];
      const auto& exact = tables->exact[cell];
      text += formatted("{:>4}{:>12.3f}{:>10.3f}{:>12.3f}{:>10.3f}\n", cell + 1, learned[0],
                        exact[0], learned[1], exact[1]);
    }
  }
  return text;
}

std::string eval_json(Policy& policy, const Evaluation& evaluation) {
  JsonFields fields{{"env", policy.config().env},
                    {"trained_steps", policy.trained_steps()},
                    {"mean", std::optional(evaluation.mean())},
                    {"std", std::optional(evaluation.standard_deviation())},
                    {"scores", evaluation.scores},
                    {"lengths", evaluation.lengths}};
  if (const auto tables = rover_tables(policy)) {
    fields.emplace_back("q_learned", tables->learned);
    fields.emplace_back("q_exact", tables->exact);
  }
  return json_text(fields);
}

}  // namespace qrush
