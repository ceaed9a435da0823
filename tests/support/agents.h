#pragma once

#include <vector>

#include "agent/agent.h"
#include "env/registry.h"

namespace qrush::testing {

/// Returns the games that ended.
inline std::vector<GameRecord> run(Agent& agent, int64_t steps) {
  std::vector<GameRecord> games;
  while (agent.steps() < steps || agent.owes_updates()) {
    for (const GameRecord& game : agent.advance(steps)) games.push_back(game);
  }
  return games;
}

inline std::unique_ptr<EnvGroup> native_envs(const Config& config, ThreadPool& pool) {
  return make_env_group([&](uint64_t seed) { return make_env(config, seed); }, config.num_envs,
                        config.seed, pool);
}

}  // namespace qrush::testing
