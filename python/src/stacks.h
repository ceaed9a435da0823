#pragma once

#include <optional>
#include <vector>

#include "encoder.h"
#include "env/frame_stack.h"

namespace qrush {

/// What a policy was given, as its network reads it.
struct Stacks {
  std::vector<uint8_t> frames;
  std::optional<size_t> batch;
  /// Whether the caller gave whole stacks, and not one frame to go on the last few.
  bool given_whole = false;
};

/// Makes a policy's input of raw observations. A policy with a history takes whole stacks, or one
/// game's observations one by one, which this remembers. It is used with the GIL held.
class Stacker {
 public:
  explicit Stacker(const EnvSpec& spec) : spec_(spec), game_(spec, spec.frame_bytes()) {}

  /// A single observation stays in the history only if it is `acted_on`.
  Stacks operator()(const Encoder& encoder, nb::handle observations, bool acted_on);

  void begin_game() { in_game_ = false; }

 private:
  EnvSpec spec_;
  FrameStack game_;
  bool in_game_ = false;
};

}  // namespace qrush
