#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "qrush/archive.h"

namespace qrush {

/// What an environment shows at each step, and what it accepts.
struct EnvSpec {
  enum class Kind { kVector, kImage };
  /// What stands for the frames before an episode's first.
  enum class Padding { kRepeat, kZeros };

  Kind kind = Kind::kVector;
  /// A vector frame is `channels` floats. An image frame is uint8 [channels][height][width].
  int channels = 0;
  int height = 1;
  int width = 1;
  /// An observation is the last `history` frames, oldest first.
  int history = 1;
  Padding padding = Padding::kRepeat;
  /// Actions are numbered from zero in this order.
  std::vector<std::string> action_names{};
  /// Whether the environment fills Frame::allowed.
  bool masks_actions = false;
  /// Floats that come with each image, in Frame::values.
  int numbers_beside_image = 0;

  int action_count() const { return static_cast<int>(action_names.size()); }
  size_t frame_elements() const { return static_cast<size_t>(channels) * height * width; }
  /// In memory, a frame is its pixels and then, at the next multiple of four bytes, its floats.
  size_t frame_pixels() const { return kind == Kind::kImage ? frame_elements() : 0; }
  size_t frame_floats() const {
    return kind == Kind::kImage ? numbers_beside_image : frame_elements();
  }
  size_t floats_offset_bytes() const {
    return frame_floats() == 0 ? frame_pixels() : (frame_pixels() + 3) / 4 * 4;
  }
  size_t frame_bytes() const { return floats_offset_bytes() + frame_floats() * sizeof(float); }

  bool operator==(const EnvSpec&) const = default;
};

/// Where an environment writes what it shows. Spans that its spec does not call for are empty.
struct Frame {
  std::span<float> values;
  std::span<uint8_t> pixels;
  /// One byte per action: zero if the action may not be taken next.
  std::span<uint8_t> allowed;
};

struct StepResult {
  double reward = 0;
  /// The episode reached an end state, whose value is zero.
  bool terminated = false;
  /// The episode was cut off, by a time limit say. Learning bootstraps from the last frame.
  bool truncated = false;
  /// The episode ended for learning only (a lost life): `reset` carries on with the same game,
  /// and the log keeps counting.
  bool game_continues = false;
  /// What the log adds to the game's score, where that is not `reward`.
  std::optional<double> score{};

  bool episode_over() const { return terminated || truncated; }
};

/// One environment. All of its randomness follows from the seed that it was made with. Different
/// instances are stepped on different threads at once, so they must share nothing mutable.
class Env {
 public:
  virtual ~Env() = default;

  virtual EnvSpec spec() const = 0;

  /// Begins an episode and writes its first frame. Called first, and after each episode's end.
  virtual void reset(Frame frame) = 0;

  /// Takes `action` and writes the next frame, also when the episode ends. Every episode must end.
  virtual StepResult step(int action, Frame frame) = 0;

  /// Whether `persist` is implemented. If not, a resumed run begins a fresh episode, and a run
  /// is saved before an exception from this environment reaches its caller.
  virtual bool persistent() const { return false; }

  /// Saves or restores all state, in mid-episode too, so that the same steps follow.
  virtual void persist(Archive& /*archive*/) {}
};

using EnvFactory = std::function<std::unique_ptr<Env>(uint64_t seed)>;

}  // namespace qrush
