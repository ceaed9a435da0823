#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/thread_pool.h"
#include "qrush/env.h"

namespace qrush {

/// The floats of a frame that is aligned for them.
inline std::span<const float> floats_of(const EnvSpec& spec, std::span<const uint8_t> frame) {
  return {reinterpret_cast<const float*>(frame.data() + spec.floats_offset_bytes()),
          spec.frame_floats()};
}

/// Owns the bytes behind a Frame: the pixels and values, then the action mask if there is one.
class FrameBuffer {
 public:
  explicit FrameBuffer(const EnvSpec& spec);

  static size_t size_bytes(const EnvSpec& spec);

  Frame frame();
  std::span<uint8_t> bytes() { return bytes_; }
  std::span<const uint8_t> bytes() const { return bytes_; }

 private:
  std::vector<uint8_t> bytes_;
  size_t pixels_;
  size_t floats_offset_bytes_;
  size_t floats_;
};

/// What passes between the agent and one environment of a group in one step.
struct EnvSlot {
  explicit EnvSlot(const EnvSpec& spec) : next_frame(spec), first_frame(spec) {}

  int action = 0;

  /// `result` and `next_frame` are the outcome of `action`. False where a group spends a whole
  /// step on restarting an environment, or a player waits for its turn.
  bool stepped = false;
  StepResult result;
  FrameBuffer next_frame;

  /// A new episode has begun, with `first_frame`.
  bool restarted = false;
  FrameBuffer first_frame;
  /// With `restarted`: a game that has not ended is left out of the log.
  bool drops_game = false;
};

/// Environments of one kind that step together and restart by themselves.
class EnvGroup {
 public:
  virtual ~EnvGroup() = default;

  virtual const EnvSpec& spec() const = 0;
  virtual int size() const = 0;

  /// Begins an episode in every environment.
  virtual void reset(std::span<EnvSlot> slots) = 0;

  /// Steps environments `first` to `last` (exclusive); `slots` covers the whole group. The ranges
  /// of successive calls follow each other, and every action is set when a range begins at 0.
  virtual void step(std::span<EnvSlot> slots, int first, int last) = 0;

  /// What an error message calls one environment. Empty if it needs no name.
  virtual std::string name_of(int /*index*/) const { return {}; }

  /// As in Env.
  virtual bool persistent() const = 0;
  virtual void persist(Archive& archive) = 0;
};

/// `count` environments from `factory`, with seeds that follow from `seed`, stepped on `pool`.
std::unique_ptr<EnvGroup> make_env_group(const EnvFactory& factory, int count, uint64_t seed,
                                         ThreadPool& pool);

}  // namespace qrush
