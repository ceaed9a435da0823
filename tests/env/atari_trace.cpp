// Plays a script from stdin and writes what happened to stdout, for test_atari_parity.py.
//
//     atari_trace games
//     atari_trace emulator GAME [MODE DIFFICULTY]
//     atari_trace env GAME CROP_TOP CROP_BOTTOM POOLING
//
// The script has a byte per frame (emulator) or step (env): an action, or kRestart. Each byte is
// answered with three int32 (reward, lives, over), then the RAM and perhaps the screen, or the
// frame.

#include <cstdio>
#include <print>
#include <string>
#include <vector>

#include "base/text.h"
#include "env/atari/atari_env.h"
#include "env/env_group.h"

namespace qrush::atari {
namespace {

constexpr int kRestart = 0x7F;
/// Added to a byte of the emulator's script to ask for the screen.
constexpr int kLook = 0x80;

void put(std::span<const uint8_t> bytes) { std::fwrite(bytes.data(), 1, bytes.size(), stdout); }

void put_status(int reward, int lives, bool over) {
  const std::array<int32_t, 3> status = {reward, lives, over ? 1 : 0};
  std::fwrite(status.data(), sizeof status, 1, stdout);
}

void trace_emulator(Emulator& emulator) {
  for (int command = 0; (command = std::getchar()) != EOF;) {
    const int action = command % kLook;
    if (action == kRestart) emulator.start_game();
    const int reward = action == kRestart ? 0 : emulator.run_frame(action);
    put_status(reward, emulator.lives(), emulator.game_over());
    put(emulator.ram());
    if (command >= kLook) put(emulator.screen());
  }
}

void trace_env(std::unique_ptr<Emulator> owned, const std::vector<std::string>& args) {
  Config config;
  config.noop_max = 1;  // The only count that is not random.
  config.fire = FireMode::kNone;
  config.life_loss_terminal = false;
  config.crop_top = std::stoi(args.at(2));
  config.crop_bottom = std::stoi(args.at(3));
  config.frame_pooling = args.at(4) == "max" ? FramePooling::kMax : FramePooling::kLast;
  const Emulator& emulator = *owned;
  const std::unique_ptr<Env> env = make_atari_env(std::move(owned), config, 0);
  FrameBuffer buffer(env->spec());
  for (int action = 0; (action = std::getchar()) != EOF;) {
    if (action == kRestart) env->reset(buffer.frame());
    const StepResult result = action == kRestart ? StepResult{} : env->step(action, buffer.frame());
    put_status(static_cast<int>(result.reward), emulator.lives(), result.episode_over());
    put(buffer.bytes());
  }
}

}  // namespace
}  // namespace qrush::atari

int main(int argc, char** argv) try {
  using namespace qrush::atari;
  const std::vector<std::string> args(argv + 1, argv + argc);
  if (args.at(0) == "games") {
    for (const std::string_view game : game_names()) {
      std::print("{} {}\n", game, qrush::join(action_names(game), " "));
    }
  } else if (args.at(0) == "emulator") {
    Variation variation;
    if (args.size() > 2) variation = {std::stoi(args.at(2)), std::stoi(args.at(3))};
    trace_emulator(*load_emulator(args.at(1), variation));
  } else {
    trace_env(load_emulator(args.at(1)), args);
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "atari_trace: %s\n", error.what());
  return 1;
}
