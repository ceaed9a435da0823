#include "replay/play_log.h"

#include <utility>

#include "base/resources.h"
#include "base/text.h"

namespace qrush {

PlayLog::PlayLog(EnvSpec spec, int lanes)
    : spec_(std::move(spec)),
      frame_bytes_(spec_.frame_bytes() + (spec_.masks_actions ? spec_.action_count() : 0)),
      frames_(frame_bytes_, lanes),
      lanes_(lanes) {}

void PlayLog::begin_episode(int lane, std::span<const uint8_t> first_frame) {
  lanes_[lane].frame = kNoFrame;
  add_opening_frame(lane, first_frame);
}

void PlayLog::add_opening_frame(int lane, std::span<const uint8_t> frame) {
  constexpr uint64_t kBytesBetweenChecks = uint64_t{64} << 20;
  if (frames_.allocated_bytes() > checked_bytes_ + kBytesBetweenChecks) {
    checked_bytes_ = frames_.allocated_bytes();
    if (available_memory_bytes() < 2 * kBytesBetweenChecks) {
      throw Error(formatted("memory ran out with {} steps of play ({:.1f} GB) in it", size_,
                            static_cast<double>(checked_bytes_) / 1e9));
    }
  }
  lanes_[lane].frame = frames_.add(lane, frame, lanes_[lane].frame);
}

void PlayLog::add(int lane, int action, const StepResult& result,
                  std::span<const uint8_t> next_frame) {
  add_opening_frame(lane, next_frame);
  lanes_[lane].steps.push_back(
      {lanes_[lane].frame, result.reward, action, result.terminated, result.truncated});
  ++size_;
}

const PlayLog::Step& PlayLog::operator[](int64_t number) const {
  const Lane* lane = lanes_.data();
  for (; number >= std::ssize(lane->steps); ++lane) number -= std::ssize(lane->steps);
  return lane->steps[number];
}

bool PlayLog::begins_episode(int64_t number) const {
  return number == 0 || previous((*this)[number].next_frame) != (*this)[number - 1].next_frame;
}

std::span<const uint8_t> PlayLog::frame(FrameId id, std::vector<uint8_t>& scratch) const {
  scratch.resize(frames_.scratch_bytes());
  return {frames_.read(id, scratch.data()), frame_bytes_};
}

void PlayLog::persist(Archive& archive) {
  archive(frames_);
  for (Lane& lane : lanes_) archive(lane.steps, lane.frame);
  if (!archive.loading()) return;
  size_ = 0;
  for (const Lane& lane : lanes_) {
    size_ += std::ssize(lane.steps);
    Archive::require(lane.frame == kNoFrame || frames_.holds(lane.frame), "recorded lane");
    for (const Step& step : lane.steps) {
      Archive::require(step.action >= 0 && step.action < spec_.action_count() &&
                           frames_.holds(step.next_frame) &&
                           frames_.holds(previous(step.next_frame)),
                       "recorded step");
    }
  }
}

}  // namespace qrush
