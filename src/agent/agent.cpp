#include "agent/agent.h"

#include "agent/a3c.h"
#include "agent/cql.h"
#include "agent/device_check.h"
#include "agent/dqn.h"
#include "agent/fitted_q.h"
#include "agent/pqn.h"

namespace qrush {

std::unique_ptr<Agent> make_agent(const Config& config, EnvGroup& envs, ThreadPool& pool,
                                  const PlayLog* dataset) {
  const Device device = open_device(config.device, pool);
  if (config.device != DeviceKind::kCpu) require_agreement(device, config, envs.spec(), pool);
  if (config.dataset.empty()) return make_agent(config, envs, pool, device);
  auto agent = std::make_unique<Cql>(config, envs, pool, device);
  if (dataset != nullptr) agent->store(*dataset);
  return agent;
}

std::unique_ptr<Agent> make_agent(const Config& config, EnvGroup& envs, ThreadPool& pool,
                                  const Device& device) {
  if (config.algorithm == Algorithm::kA3c) return std::make_unique<A3c>(config, envs, pool, device);
  if (config.algorithm == Algorithm::kPqn) return std::make_unique<Pqn>(config, envs, pool, device);
  if (config.algorithm == Algorithm::kFittedQ) {
    return std::make_unique<FittedQ>(config, envs, pool, device);
  }
  return std::make_unique<Dqn>(config, envs, pool, device);
}

}  // namespace qrush
