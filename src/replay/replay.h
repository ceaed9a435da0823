#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/random.h"
#include "base/thread_pool.h"
#include "device/batch.h"
#include "nn/observations.h"
#include "qrush/env.h"
#include "replay/frame_store.h"
#include "replay/priorities.h"

namespace qrush {

struct ReplayOptions {
  int64_t capacity = 0;
  /// Each environment writes its episodes to a lane of its own.
  int lanes = 1;
  int action_count = 1;
  size_t frame_bytes = 0;
  int history = 1;
  EnvSpec::Padding padding = EnvSpec::Padding::kRepeat;
  int n_step = 1;
  /// Above `n_step`, this lets Replay::return_steps follow how sparse the rewards are.
  int n_step_max = 1;
  int backups_per_reward = 1;
  double gamma = 1;
  /// Consecutive transitions of a lane that are drawn together.
  int sequence_steps = 1;
  /// If set, transitions are drawn in proportion to this power of their last error.
  std::optional<double> priority_exponent{};
  /// Memory that the rest of the run will take once it learns: for each transition, and besides.
  size_t reserved_bytes_per_transition = 0;
  uint64_t reserved_bytes = 0;
};

/// Is told of all that enters a replay, in its order.
class ReplayListener {
 public:
  virtual ~ReplayListener() = default;

  virtual void frame_added(std::span<const uint8_t> frame) = 0;
  /// Follows the frame that transition `number` ended in.
  virtual void transition_added(int64_t number, int lane, float reward, bool terminal) = 0;
};

/// The most recent `capacity` transitions, numbered in the order of their arrival.
class Replay {
 public:
  /// Throws UsageError if it cannot fit in memory. How well frames pack shows only as they come,
  /// so `add` checks again early on, and whenever the replay grows.
  Replay(const ReplayOptions& options, ThreadPool& pool);

  void add_listener(ReplayListener& listener) { listeners_.push_back(&listener); }

  /// Multiplies the rewards of the batches from now on. It is not saved.
  void set_reward_factor(double factor) { reward_factor_ = factor; }

  void begin_episode(int lane, std::span<const uint8_t> first_frame);

  /// For an episode whose first observation is a stack of different frames: the next of them.
  void add_opening_frame(int lane, std::span<const uint8_t> frame);

  /// An episode that is cut off needs no mark: it just has no later transition.
  void add(int lane, int action, float reward, bool terminal, std::span<const uint8_t> next_frame);

  int64_t size() const { return std::min(added_, options_.capacity); }
  int64_t capacity() const { return options_.capacity; }
  int64_t oldest() const { return added_ - size(); }
  bool holds(int64_t number) const { return number >= oldest() && number < added_; }

  /// The next transition of the same episode, if there is one yet.
  std::optional<int64_t> successor(int64_t number) const {
    const uint32_t distance = at(number).successor_distance;
    return distance == 0 ? std::nullopt : std::optional(number + distance);
  }

  /// How many rewards a sample sums, if its episode has that many left. Longer sums carry a reward
  /// back sooner but credit an action with its successors' luck, so they are only as long as it
  /// takes to cross the mean gap between rewards in `backups_per_reward` backups.
  int return_steps() const;

  /// Draws `count` transitions, with replacement. Under priorities (Schaul et al. 2016) a sample's
  /// weight is its probability to the power of minus `importance_exponent`, over the batch's
  /// largest.
  void sample(int count, Random& random, Batch& batch, double importance_exponent = 1);

  /// Takes the errors of the last sample, before anything is added. Without priorities, does
  /// nothing.
  void report_errors(std::span<const float> errors);

  /// The numbers of one lane's transitions, oldest first.
  void list_lane(int lane, std::vector<int64_t>& numbers) const;

  /// Fetches the transitions with these numbers.
  void gather(std::span<const int64_t> numbers, Batch& batch) const;

  uint64_t allocated_bytes() const { return frames_.allocated_bytes() + ring_.size_bytes(); }

  void persist(Archive& archive);

 private:
  struct Transition {
    /// The newest frame of the next observation; the frames before it are linked from there.
    FrameId next_frame;
    float reward;
    /// How many numbers later the episode's next transition is; zero if there is none (yet).
    uint32_t successor_distance;
    uint32_t action;
    uint16_t lane;
    uint16_t terminal;

    bool has_outcome() const { return reward != 0 || terminal != 0; }
  };

  struct Lane {
    FrameId frame = kNoFrame;
    int64_t last_transition = -1;
  };

  Transition& at(int64_t number) const { return ring_[number % options_.capacity]; }
  FrameId add_frame(int lane, std::span<const uint8_t> frame, FrameId previous);
  FrameId oldest_frame_under(FrameId newest, int frames) const;
  bool holds_frames(FrameId newest, int frames) const;
  void release_unused_frames();
  void require_memory(double frame_bytes_per_transition, uint64_t held_bytes) const;
  void draw_by_priority(Random& random, double importance_exponent, Batch& batch);
  int64_t along_lane(int64_t number, int64_t steps) const;
  void gather_one(int64_t number, int max_steps, int index, Batch& batch) const;
  template <class Reference, class Read>
  void stack_frames(const Transition& first, const Transition& last, int steps, Reference zeros,
                    const Read& read, Reference* observation, Reference* next) const;

  ReplayOptions options_;
  ThreadPool& pool_;
  FrameStore frames_;
  Arena arena_;
  std::span<Transition> ring_;
  int64_t added_ = 0;
  /// The transitions in the ring that have a reward or are terminal.
  int64_t outcomes_ = 0;
  std::optional<Priorities> priorities_;
  std::vector<Lane> lanes_;
  std::vector<uint8_t> zero_frame_;

  std::vector<ReplayListener*> listeners_;
  double reward_factor_ = 1;
  uint64_t checked_bytes_ = 0;
  std::vector<int64_t> drawn_;
  std::vector<bool> lane_seen_;
};

}  // namespace qrush
