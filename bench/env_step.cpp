// bench_env_step NAME... prints the processor time of a step under random actions, with resets.

#include <ctime>
#include <print>

#include "base/random.h"
#include "env/env_group.h"
#include "env/registry.h"

int main(int argc, char** argv) try {
  for (const char* name : std::span(argv, argc).subspan(1)) {
    qrush::Config config;
    config.env = name;
    const auto env = qrush::make_env(config, 0);
    const qrush::EnvSpec spec = env->spec();
    qrush::FrameBuffer buffer(spec);
    const qrush::Frame frame = buffer.frame();
    qrush::Random random;
    env->reset(frame);

    int64_t steps = 0;
    const std::clock_t start = std::clock();
    while (std::clock() - start < CLOCKS_PER_SEC / 2) {
      for (int i = 0; i < 1000; ++i, ++steps) {
        if (env->step(random.below(spec.action_count()), frame).episode_over()) env->reset(frame);
      }
    }
    const double seconds = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
    std::print("{:12} {:.3f} µs a step\n", name, 1e6 * seconds / static_cast<double>(steps));
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "bench_env_step: %s\n", error.what());
  return 1;
}
