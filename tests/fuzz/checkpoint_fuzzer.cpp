#include <algorithm>

#include "input_file.h"
#include "settings/settings.h"
#include "train/training.h"

namespace {

// Larger settings are valid, but would use up the fuzzer's time and memory.
bool is_small(const qrush::Config& config) {
  const auto narrow = [](int width) { return width <= 64; };
  return config.replay_capacity <= 1000 && config.num_envs <= 4 && config.batch_size <= 64 &&
         config.threads == 1 && config.updates_per_train <= 4 && config.fit_epochs <= 4 &&
         config.noop_max <= 100 && std::ranges::all_of(config.hidden, narrow) &&
         (config.convolutions.size() <= 3 &&
          std::ranges::all_of(config.convolutions, narrow, &qrush::Convolution::channels));
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace qrush;
  try {
    OpenCheckpoint checkpoint(testing::input_file(data, size));
    validate(checkpoint.config);
    if (!is_small(checkpoint.config)) return 0;
    Training training(checkpoint.config, env_source(checkpoint.config));
    training.restore(checkpoint);
    // State that was accepted must be safe to go on from.
    Agent& agent = training.agent();
    for (int round = 0; round < 16; ++round) {
      for (const GameRecord& game : agent.advance(agent.steps() + 4))
        training.scores.add(game.score);
    }
    training.best_model();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
    // Refusing is right. Any other exception is a finding.
  }
  return 0;
}
