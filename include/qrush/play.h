#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "qrush/env.h"
#include "qrush/picture.h"
#include "qrush/policy.h"

namespace qrush {

struct PlayOptions {
  /// A file that ends in .gif or .mp4. With neither this nor `on_picture`, a window opens.
  std::filesystem::path video{};
  /// Gets each picture in turn. This alone needs no FFmpeg.
  std::function<void(const Picture&)> on_picture{};

  int episodes = 1;
  /// The first game is the one that `evaluate` plays first with this seed.
  uint64_t seed = 0;
  /// The chance of a random action. If unset, the model's `eval_epsilon`.
  std::optional<double> epsilon{};
  /// The caller's own environment. If empty, the native one that the model names.
  EnvFactory env{};

  /// Also show the observation that the network is given.
  bool show_input = false;
  /// Multiplies the environment's natural pace.
  double speed = 1;
  /// Each game is shown from this step on.
  int64_t from_step = 0;
  /// Each game is cut off at this step.
  int64_t to_step = 30'000;
  /// A game is cut off after this many steps with no gain and no new frame. Zero means never.
  /// If unset it is 300, but the game first plays on unseen, in case a random action frees it.
  std::optional<int64_t> patience_steps{};

  /// Called often on the caller's thread. It may throw, to abandon the games and the video.
  std::function<void()> poll{};
};

enum class Ending { kGameOver, kCutOff, kStuck, kWindowClosed };

/// "game over", "cut off", "stuck" or "window closed".
std::string_view ending_name(Ending ending);

struct PlayedGame {
  double score = 0;
  int64_t length = 0;
  Ending ending = Ending::kGameOver;
};

/// Plays games and shows them, with the score and each action's Q. An environment that is not
/// Drawable is shown by its observations. `video` is replaced only once the new one is whole.
std::vector<PlayedGame> play(Policy& policy, const PlayOptions& options = {});

}  // namespace qrush
