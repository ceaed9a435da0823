#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "qrush/env.h"
#include "replay/frame_store.h"

namespace qrush {

/// Every step of some play, as the environments gave it: a data set in memory. Its frames are
/// packed as a replay's are, and each environment has a lane.
class PlayLog {
 public:
  struct Step {
    /// The frames before it in its episode are linked from there.
    FrameId next_frame = kNoFrame;
    double reward = 0;
    int action = 0;
    bool terminated = false;
    bool truncated = false;

    void persist(Archive& archive) { archive(next_frame, reward, action, terminated, truncated); }
  };

  /// A frame here ends with its action mask, if `spec` has them.
  PlayLog(EnvSpec spec, int lanes);

  // As in Replay. They throw Error when memory runs out.
  void begin_episode(int lane, std::span<const uint8_t> first_frame);
  void add_opening_frame(int lane, std::span<const uint8_t> frame);
  void add(int lane, int action, const StepResult& result, std::span<const uint8_t> next_frame);

  const EnvSpec& spec() const { return spec_; }
  int64_t size() const { return size_; }

  /// Steps are numbered lane by lane, so that each episode's are consecutive.
  const Step& operator[](int64_t number) const;
  bool begins_episode(int64_t number) const;

  FrameId previous(FrameId id) const { return frames_.previous(id); }
  /// Valid while `scratch` is left alone.
  std::span<const uint8_t> frame(FrameId id, std::vector<uint8_t>& scratch) const;

  void persist(Archive& archive);

 private:
  struct Lane {
    std::vector<Step> steps;
    FrameId frame = kNoFrame;
  };

  EnvSpec spec_;
  size_t frame_bytes_;
  FrameStore frames_;
  std::vector<Lane> lanes_;
  int64_t size_ = 0;
  uint64_t checked_bytes_ = 0;
};

}  // namespace qrush
