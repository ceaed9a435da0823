#include "replay/replay.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <ranges>
#include <utility>

#include "base/arithmetic.h"
#include "base/resources.h"
#include "base/text.h"

namespace qrush {
namespace {

// Enough to tell how well an environment's frames pack, and reached within seconds.
constexpr int64_t kTransitionsToProject = 4096;
constexpr uint64_t kBytesBetweenMemoryChecks = uint64_t{64} << 20;
// Rebuilding this much repays handing it to another thread.
constexpr size_t kFrameBytesPerTask = 200'000;

}  // namespace

Replay::Replay(const ReplayOptions& options, ThreadPool& pool)
    : options_(options),
      pool_(pool),
      frames_(options.frame_bytes, options.lanes),
      lanes_(options.lanes),
      zero_frame_(options.frame_bytes),
      lane_seen_(options.lanes) {
  require_memory(static_cast<double>(frames_.min_record_bytes()), 0);
  ring_ = arena_.take<Transition>(options.capacity);
  if (options.priority_exponent) priorities_.emplace(options.capacity);
}

void Replay::require_memory(double frame_bytes_per_transition, uint64_t held_bytes) const {
  const size_t fixed_bytes = sizeof(Transition) + options_.reserved_bytes_per_transition +
                             (options_.priority_exponent ? Priorities::kMaxBytesPerSlot : 0);
  const double needed = static_cast<double>(options_.capacity) *
                        (frame_bytes_per_transition + static_cast<double>(fixed_bytes));
  const uint64_t reserved_bytes = drawn_.empty() ? options_.reserved_bytes : 0;
  const double available = std::max(static_cast<double>(available_memory_bytes() + held_bytes) -
                                        static_cast<double>(reserved_bytes),
                                    0.0);
  if (needed <= available) return;
  throw UsageError(formatted(
      "replay_capacity = {} needs at least {:.1f} GB of memory, and {:.1f} GB is available",
      options_.capacity, needed / 1e9, available / 1e9));
}

void Replay::begin_episode(int lane, std::span<const uint8_t> first_frame) {
  lanes_[lane] = {.frame = add_frame(lane, first_frame, kNoFrame)};
}

void Replay::add_opening_frame(int lane, std::span<const uint8_t> frame) {
  lanes_[lane].frame = add_frame(lane, frame, lanes_[lane].frame);
}

void Replay::add(int lane, int action, float reward, bool terminal,
                 std::span<const uint8_t> next_frame) {
  Lane& episode = lanes_[lane];
  const FrameId frame = add_frame(lane, next_frame, episode.frame);
  if (episode.last_transition >= oldest()) {
    at(episode.last_transition).successor_distance = added_ - episode.last_transition;
  }
  if (added_ >= options_.capacity && at(added_).has_outcome()) --outcomes_;
  at(added_) = {frame,   reward, 0, static_cast<uint32_t>(action), static_cast<uint16_t>(lane),
                terminal};
  if (at(added_).has_outcome()) ++outcomes_;
  // A new transition has no error yet, so it is made sure of a turn.
  if (priorities_) priorities_->set(added_ % options_.capacity, priorities_->highest());
  for (ReplayListener* listener : listeners_) {
    listener->transition_added(added_, lane, reward, terminal);
  }
  episode = {frame, added_++};

  if (added_ == kTransitionsToProject * divide_up(options_.lanes, 16)) {
    require_memory(static_cast<double>(frames_.written_bytes()) / static_cast<double>(added_),
                   frames_.allocated_bytes());
  }
}

FrameId Replay::add_frame(int lane, std::span<const uint8_t> frame, FrameId previous) {
  if (frames_.nearly_full()) release_unused_frames();
  if (frames_.allocated_bytes() > checked_bytes_ + kBytesBetweenMemoryChecks) {
    checked_bytes_ = frames_.allocated_bytes();
    if (available_memory_bytes() < 2 * kBytesBetweenMemoryChecks) {
      throw Error(formatted("memory ran out with {} transitions ({:.1f} GB) in the replay", size(),
                            static_cast<double>(checked_bytes_) / 1e9));
    }
  }
  for (ReplayListener* listener : listeners_) listener->frame_added(frame);
  return frames_.add(lane, frame, previous);
}

// The first frame that reading `newest` and the frames before it, `frames` in all, would touch.
FrameId Replay::oldest_frame_under(FrameId newest, int frames) const {
  while (--frames > 0 && frames_.previous(newest) != kNoFrame) newest = frames_.previous(newest);
  return frames_.key(newest);
}

// Each lane's frames are in order, so only its oldest transition and its present state matter.
void Replay::release_unused_frames() {
  FrameId needed = kNoFrame;
  for (const Lane& lane : lanes_) {
    if (lane.frame == kNoFrame) continue;
    needed = std::min(needed, oldest_frame_under(lane.frame, options_.history));
  }
  std::fill(lane_seen_.begin(), lane_seen_.end(), false);
  int unseen = options_.lanes;
  for (int64_t number = oldest(); number < added_ && unseen > 0; ++number) {
    const Transition& transition = at(number);
    if (lane_seen_[transition.lane]) continue;
    lane_seen_[transition.lane] = true;
    --unseen;
    needed = std::min(needed, oldest_frame_under(transition.next_frame, options_.history + 1));
  }
  frames_.release_before(needed);
}

int Replay::return_steps() const {
  if (options_.n_step_max <= options_.n_step) return options_.n_step;
  const int64_t steps_per_outcome = size() / std::max<int64_t>(outcomes_, 1);
  return static_cast<int>(std::clamp<int64_t>(steps_per_outcome / options_.backups_per_reward,
                                              options_.n_step, options_.n_step_max));
}

// Lanes take turns. Going round the ends leaves every transition as likely as any other.
int64_t Replay::along_lane(int64_t number, int64_t steps) const {
  return oldest() + ((number - oldest() + steps * options_.lanes) % size() + size()) % size();
}

void Replay::sample(int count, Random& random, Batch& batch, double importance_exponent) {
  drawn_.resize(count);
  if (priorities_) {
    draw_by_priority(random, importance_exponent, batch);
  } else {
    for (int i = 0; i < count; ++i) {
      drawn_[i] = i % options_.sequence_steps == 0 ? oldest() + random.below(size())
                                                   : along_lane(drawn_[i - 1], 1);
    }
  }
  gather(drawn_, batch);
}

// One draw from each of as many equal parts of the total priority, at any place in its sequence.
void Replay::draw_by_priority(Random& random, double importance_exponent, Batch& batch) {
  const int64_t capacity = options_.capacity;
  const int count = static_cast<int>(drawn_.size());
  const int length = options_.sequence_steps;
  if (count % length != 0) {
    throw UsageError(formatted(
        "with priorities, a batch ({}) must be a multiple of sequence_steps ({})", count, length));
  }
  const double part = priorities_->total() / divide_up(count, length);
  for (int i = 0; i < count; ++i) {
    if (i % length != 0) {
      drawn_[i] = along_lane(drawn_[i - 1], 1);
      continue;
    }
    const int sequence = i / length;
    const int64_t slot = priorities_->find(part * (sequence + random.uniform()));
    drawn_[i] = oldest() + (slot + capacity - oldest() % capacity) % capacity;
    if (length > 1) drawn_[i] = along_lane(drawn_[i], -static_cast<int>(random.below(length)));
  }

  // A transition is also drawn for its neighbours' sake.
  const auto chance = [&](int64_t number) {
    double sum = 0;
    for (int steps = 1 - length; steps < length; ++steps) {
      sum += (length - std::abs(steps)) * priorities_->of(along_lane(number, steps) % capacity);
    }
    return sum;
  };
  const double lowest = std::ranges::min(drawn_ | std::views::transform(chance));
  batch.weights.resize(count);
  std::ranges::transform(drawn_, batch.weights.begin(), [&](int64_t number) {
    return static_cast<float>(std::pow(lowest / chance(number), importance_exponent));
  });
}

void Replay::report_errors(std::span<const float> errors) {
  // Keeps a transition that was predicted exactly from never being drawn again.
  constexpr double kErrorFloor = 1e-6;
  for (size_t i = 0; priorities_ && i < drawn_.size(); ++i) {
    priorities_->set(drawn_[i] % options_.capacity,
                     std::pow(std::abs(errors[i]) + kErrorFloor, *options_.priority_exponent));
  }
}

void Replay::list_lane(int lane, std::vector<int64_t>& numbers) const {
  numbers.clear();
  for (int64_t number = oldest(); number < added_; ++number) {
    if (at(number).lane == lane) numbers.push_back(number);
  }
}

void Replay::gather(std::span<const int64_t> numbers, Batch& batch) const {
  const int count = static_cast<int>(numbers.size());
  const int max_steps = return_steps();
  batch.samples.resize(count);
  batch.actions.resize(count);
  if (batch.names_frames) {
    batch.frame_ids.resize(2 * count * options_.history);
    batch.log = frames_.log();
  } else {
    batch.observations.resize(count * options_.history);
    batch.next_observations.resize(count * options_.history);
    // Room for the longest return, so that a change of length allocates nothing.
    const int longest = std::max(options_.n_step, options_.n_step_max);
    const size_t frames = options_.history + std::min(options_.history, longest);
    batch.scratch.resize(count * frames * frames_.scratch_bytes());
  }

  // A large replay is far beyond the cache, and these fetches can all be under way at once.
  for (const int64_t number : numbers) __builtin_prefetch(&at(number));
  for (const int64_t number : numbers) frames_.prefetch(at(number).next_frame);
  for (const int64_t number : numbers) frames_.prefetch(frames_.previous(at(number).next_frame));

  const auto tasks = std::max<int>(divide_up(batch.scratch.size(), kFrameBytesPerTask), 1);
  pool_.for_each(tasks, true, [&](int64_t task) {
    for (auto i = count * task / tasks; i < count * (task + 1) / tasks; ++i) {
      gather_one(numbers[i], max_steps, static_cast<int>(i), batch);
    }
  });
}

void Replay::gather_one(int64_t number, int max_steps, int index, Batch& batch) const {
  const Transition& first = at(number);
  const Transition* last = &first;
  double reward = first.reward;
  double discount = options_.gamma;
  int steps = 1;
  for (; steps < max_steps && last->successor_distance != 0; ++steps) {
    number += last->successor_distance;
    last = &at(number);
    reward += discount * last->reward;
    discount *= options_.gamma;
  }
  batch.actions[index] = static_cast<int>(first.action);
  batch.samples[index] = {static_cast<float>(reward * reward_factor_),
                          last->terminal != 0 ? 0 : static_cast<float>(discount), number};

  const size_t place = static_cast<size_t>(index) * options_.history;
  if (batch.names_frames) {
    FrameId* ids = &batch.frame_ids[place];
    return stack_frames(first, *last, steps, kNoFrame, std::identity(), ids,
                        ids + batch.frame_ids.size() / 2);
  }
  uint8_t* scratch = &batch.scratch[batch.scratch.size() / batch.samples.size() * index];
  const auto read = [&](FrameId id) {
    return frames_.read(id, std::exchange(scratch, scratch + frames_.scratch_bytes()));
  };
  stack_frames(first, *last, steps, zero_frame_.data(), read, &batch.observations[place],
               &batch.next_observations[place]);
}

template <class Reference, class Read>
void Replay::stack_frames(const Transition& first, const Transition& last, int steps,
                          Reference zeros, const Read& read, Reference* observation,
                          Reference* next) const {
  const int history = options_.history;
  FrameId id = frames_.previous(first.next_frame);
  for (int i = history - 1; i >= 0; --i) {
    if (id == kNoFrame) {
      observation[i] = options_.padding == EnvSpec::Padding::kRepeat ? observation[i + 1] : zeros;
      continue;
    }
    observation[i] = read(id);
    if (i > 0) id = frames_.previous(id);
  }
  // The next observation is the same stack, moved on by `steps` frames.
  id = last.next_frame;
  for (int i = history - 1; i >= 0; --i) {
    const bool shared = i + steps < history;
    next[i] = shared ? observation[i + steps] : read(id);
    if (!shared) id = frames_.previous(id);
  }
}

bool Replay::holds_frames(FrameId newest, int frames) const {
  if (!frames_.holds(newest)) return false;
  const FrameId previous = frames_.previous(newest);
  return frames == 1 || previous == kNoFrame || holds_frames(previous, frames - 1);
}

void Replay::persist(Archive& archive) {
  static_assert(sizeof(Transition) == 24, "stored as it lies in memory");
  archive(added_, frames_);
  Archive::require(added_ >= 0 && added_ < (int64_t{1} << 62), "transition count");
  archive.bytes(std::as_writable_bytes(ring_.first(size())));
  if (priorities_) priorities_->persist(archive, size());
  for (Lane& lane : lanes_) {
    archive(lane.frame, lane.last_transition);
    Archive::require(lane.last_transition < added_ &&
                         (lane.frame == kNoFrame || holds_frames(lane.frame, options_.history)),
                     "replay lane");
  }
  if (!archive.loading()) return;
  outcomes_ = std::ranges::count_if(ring_.first(size()), &Transition::has_outcome);
  for (int64_t number = oldest(); number < added_; ++number) {
    const Transition& transition = at(number);
    Archive::require(transition.action < static_cast<uint32_t>(options_.action_count) &&
                         transition.lane < options_.lanes &&
                         number + transition.successor_distance < added_ &&
                         holds_frames(transition.next_frame, options_.history + 1) &&
                         frames_.previous(transition.next_frame) != kNoFrame,
                     "transition");
  }
}

}  // namespace qrush
