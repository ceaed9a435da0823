// Times Atari environments on one thread under random play, in CPU milliseconds, and prints JSON.
//
//     bench_emulator [STEPS [GAME...]]

#include <ctime>
#include <print>
#include <string>
#include <vector>

#include "base/random.h"
#include "base/text.h"
#include "env/env_group.h"
#include "env/registry.h"

namespace qrush {
namespace {

double cpu_ms() { return 1e3 * static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

/// A step is four frames and the preprocessing. Resets are timed apart.
std::string time_game(const std::string& game, int steps) {
  Config config;
  config.env = game;
  config.fire = FireMode::kNone;
  config.life_loss_terminal = false;

  const double load_start = cpu_ms();
  const std::unique_ptr<Env> env = make_env(config, 0);
  const double load_ms = cpu_ms() - load_start;

  const EnvSpec spec = env->spec();
  FrameBuffer buffer(spec);
  Random random;
  double step_ms = 0;
  double reset_ms = 0;
  int resets = 0;
  for (int step = 0; step < steps; ++resets) {
    const double reset_start = cpu_ms();
    env->reset(buffer.frame());
    const double game_start = cpu_ms();
    for (bool over = false; !over && step < steps; ++step) {
      over = env->step(random.below(spec.action_count()), buffer.frame()).episode_over();
    }
    step_ms += cpu_ms() - game_start;
    reset_ms += game_start - reset_start;
  }
  return formatted(R"("{}": {{"step_ms": {:.4f}, "reset_ms": {:.2f}, "load_ms": {:.2f}}})",
                   require_env(game).name, step_ms / steps, reset_ms / resets, load_ms);
}

}  // namespace
}  // namespace qrush

int main(int argc, char** argv) try {
  const int steps = argc > 1 ? std::stoi(argv[1]) : 5'000;
  if (steps < 1) throw qrush::UsageError("STEPS must be at least 1");
  std::vector<std::string> games = {"breakout",       "pong",   "seaquest",
                                    "space_invaders", "enduro", "ms_pacman"};
  if (argc > 2) games.assign(argv + 2, argv + argc);
  std::vector<std::string> entries;
  entries.reserve(games.size());
  for (const std::string& game : games) entries.push_back(qrush::time_game(game, steps));
  std::print("{{\n  {}\n}}\n", qrush::join(entries, ",\n  "));
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "bench_emulator [STEPS [GAME...]]: %s\n", error.what());
  return 1;
}
