#include "agent/agent.h"

#include "agent/dqn.h"
#include "agent/fitted_q.h"

namespace qrush {

std::unique_ptr<Agent> make_agent(const Config& config, EnvGroup& envs, ThreadPool& pool) {
  if (config.algorithm == Algorithm::kFittedQ) return std::make_unique<FittedQ>(config, envs, pool);
  return std::make_unique<Dqn>(config, envs, pool);
}

}  // namespace qrush
