#include "stacks.h"

#include "base/text.h"

namespace qrush {

Stacks Stacker::operator()(const Encoder& encoder, nb::handle observations, bool acted_on) {
  Stacks stacks;
  const auto history = static_cast<size_t>(spec_.history);
  if (encoder.spec().frame_bytes() == history * spec_.frame_bytes()) {
    stacks.batch = encoder.encode(observations, stacks.frames);
    return stacks;
  }

  const Encoder::Axes axes = encoder.encode(observations, 2, stacks.frames);
  if (axes.empty()) {
    FrameStack game = game_;
    in_game_ ? game.push(stacks.frames) : game.begin_episode(stacks.frames);
    stacks.frames = game.joined();
    if (acted_on) {
      game_ = std::move(game);
      in_game_ = true;
    }
    return stacks;
  }
  if (axes.back() != history && !stacks.frames.empty()) {
    throw UsageError(formatted(
        "this policy has a history of {0}, so it takes one observation at a time, a stack of the "
        "last {0}, or a batch of such stacks; not a stack of {1}",
        history, axes.back()));
  }
  stacks.given_whole = true;
  if (axes.size() == 2 || stacks.frames.empty()) stacks.batch = axes.front();
  return stacks;
}

}  // namespace qrush
