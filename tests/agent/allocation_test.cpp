// A program of its own, since it replaces the global allocator to count its calls.

#include <gtest/gtest.h>

#include <atomic>
#include <cstdlib>

#include "agent/agent.h"
#include "env/registry.h"

namespace {

std::atomic<int64_t> allocations;

}  // namespace

[[gnu::noinline]] void* operator new(size_t bytes) {
  ++allocations;
  return std::malloc(bytes);
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, size_t) noexcept { std::free(memory); }

namespace qrush {
namespace {

TEST(Dqn, AllocatesNothingOnceWarm) {
  for (const char* env : {"breakout", "cartpole"}) {
    Config config;
    config.env = env;
    config.learning_starts = 100;
    config.replay_capacity = 100;
    config.epsilon_decay_steps = 100;
    config.target_update_every = 100;
    config.batch_size = 8;
    ThreadPool pool(2);
    const auto envs =
        make_env_group([&](uint64_t seed) { return make_env(config, seed); }, 2, 0, pool);
    const auto agent = make_agent(config, *envs, pool);
    while (agent->steps() < 600) agent->advance(600);

    size_t games = 0;
    while (agent->steps() < 1400) {
      const int64_t before = allocations;
      const size_t ended = agent->advance(1400).size();
      games += ended;
      // ALE's own reset of a game makes a few small objects.
      if (ended > 0 && config.env == "breakout") continue;
      ASSERT_EQ(allocations - before, 0) << env << " at step " << agent->steps();
    }
    EXPECT_GT(games, 0);
  }
}

}  // namespace
}  // namespace qrush
