#include "dataset/reading.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <numeric>
#include <optional>

#include "base/suggest.h"
#include "base/text.h"
#include "dataset/rows.h"

namespace qrush {
namespace {

using RowShape = std::vector<int64_t>;

/// One array, row by row. What it throws names the array.
class Column {
 public:
  /// Its rows must have one of `shapes`.
  Column(const Arrays& arrays, std::string name, const std::vector<RowShape>& shapes = {{}})
      : name_(std::move(name)) {
    if (!arrays.contains(name_)) throw UsageError(formatted("it has no array '{}'", name_));
    naming_errors([&] { stream_ = arrays.at(name_)(); });
    const std::span<const int64_t> shape = stream_.shape;
    if (shape.empty() || !std::ranges::contains(shapes, RowShape(shape.begin() + 1, shape.end()))) {
      throw UsageError(formatted("{} has shape {}, but each step's entry must have shape {}", name_,
                                 shape_as_tuple(shape), shape_as_tuple(shapes.front())));
    }
    row_size_ = std::reduce(shape.begin() + 1, shape.end(), size_t{1}, std::multiplies());
  }

  int64_t rows() const { return stream_.shape[0]; }
  size_t row_size() const { return row_size_; }

  void require_length_of(const Column& other) const {
    if (rows() == other.rows()) return;
    throw UsageError(formatted("{} has length {}, but {} has length {}", name_, rows(), other.name_,
                               other.rows()));
  }

  std::span<const double> next_row() {
    constexpr int64_t kNumbersAtOnce = 1 << 14;
    if (unread_.empty()) {
      const auto wanted = std::max<int64_t>(kNumbersAtOnce / row_size_, 1);
      buffer_.resize(std::min(wanted, rows() - rows_read_) * row_size_);
      naming_errors([&] { stream_.read(buffer_); });
      unread_ = buffer_;
    }
    ++rows_read_;
    return std::exchange(unread_, unread_.subspan(row_size_)).first(row_size_);
  }

  double next_number() { return next_row()[0]; }

  bool as_flag(double number) const {
    if (number != 0 && number != 1) refuse_number(number, "0 or 1");
    return number == 1;
  }

  // These speak of the row that was read last.
  [[noreturn]] void refuse(std::string_view fault) const {
    throw UsageError(formatted("{}[{}] {}", name_, rows_read_ - 1, fault));
  }
  [[noreturn]] void refuse_number(double number, std::string_view wanted) const {
    refuse(formatted("holds {}, which is not {}", number, wanted));
  }

 private:
  template <class Action>
  void naming_errors(const Action& action) const {
    try {
      action();
    } catch (const Error& error) {
      throw UsageError(formatted("{}: {}", name_, error.what()));
    }
  }

  std::string name_;
  ArrayStream stream_;
  size_t row_size_ = 0;
  int64_t rows_read_ = 0;
  std::vector<double> buffer_;
  std::span<const double> unread_;
};

// One frame, as an environment gives it, or a whole stack, as a policy takes it.
std::vector<RowShape> observation_shapes(const EnvSpec& spec) {
  std::vector<RowShape> shapes;
  std::vector<RowShape> frames{frame_row_shape(spec), {static_cast<int64_t>(frame_row_size(spec))}};
  if (spec.frame_floats() == 0 && spec.channels == 1) frames.push_back({spec.height, spec.width});
  for (RowShape frame : frames) {
    shapes.push_back(frame);
    if (spec.history == 1) continue;
    shapes.emplace_back(1, spec.history).append_range(frame);
    if (frame.size() == 2) continue;
    frame[0] *= spec.history;
    shapes.push_back(frame);
  }
  return shapes;
}

/// A column of observations with that of their masks, and the row that they are at.
class LoggedObservations {
 public:
  LoggedObservations(const Arrays& arrays, const EnvSpec& spec, const char* name,
                     const char* masks_name)
      : values(arrays, name, observation_shapes(spec)),
        frames(values.row_size() / frame_row_size(spec) * spec.frame_bytes()),
        allowed(spec.masks_actions ? spec.action_count() : 0, 1),
        spec_(spec) {
    if (!arrays.contains(kMasksArray) && !arrays.contains(kNextMasksArray)) return;
    masks.emplace(arrays, masks_name, std::vector<RowShape>(1, {spec.action_count()}));
    masks->require_length_of(values);
    if (allowed.empty()) {
      throw UsageError(formatted("it has {}, but the environment masks no action", masks_name));
    }
  }

  size_t frame_count() const { return frames.size() / spec_.frame_bytes(); }

  /// `last` tells that the episode has ended, so that no action need be allowed.
  void advance(bool last) {
    const std::span<const double> row = values.next_row();
    const size_t size = frame_row_size(spec_);
    for (size_t i = 0; i < frame_count(); ++i) {
      const std::span<const double> numbers = row.subspan(i * size, size);
      const size_t taken = row_to_frame(spec_, numbers, &frames[i * spec_.frame_bytes()]);
      if (taken == size) continue;
      values.refuse_number(numbers[taken], taken < spec_.frame_pixels()
                                               ? "a pixel: a whole number from 0 to 255"
                                               : "finite in single precision");
    }
    if (!masks) return;
    std::ranges::transform(masks->next_row(), allowed.begin(),
                           [&](double number) { return masks->as_flag(number); });
    if (std::ranges::contains(allowed, 1)) return;
    if (!last) masks->refuse("allows no action, but the episode has not ended");
    std::ranges::fill(allowed, 1);
  }

  bool is_same_as(const LoggedObservations& other) const {
    return frames == other.frames && allowed == other.allowed;
  }

  /// Whether this stack is the other, moved on by a frame.
  bool follows(const LoggedObservations& other) const {
    return std::equal(other.frames.begin() + spec_.frame_bytes(), other.frames.end(),
                      frames.begin());
  }

  /// With the mask behind it; valid until the next call.
  std::span<const uint8_t> frame(size_t index) {
    whole_.assign_range(
        std::span(frames).subspan(index * spec_.frame_bytes(), spec_.frame_bytes()));
    whole_.append_range(allowed);
    return whole_;
  }

  Column values;
  std::optional<Column> masks;
  std::vector<uint8_t> frames;
  std::vector<uint8_t> allowed;

 private:
  const EnvSpec& spec_;
  std::vector<uint8_t> whole_;
};

class DatasetReader {
 public:
  DatasetReader(const Arrays& arrays, const EnvSpec& spec, std::vector<int> action_numbers)
      : action_numbers_(std::move(action_numbers)),
        seen_(arrays, spec, kObservationsArray, kMasksArray),
        actions_(arrays, kActionsArray),
        rewards_(arrays, kRewardsArray),
        next_(arrays, spec, kNextObservationsArray, kNextMasksArray),
        terminated_(arrays, kTerminatedArray),
        truncated_(arrays, kTruncatedArray),
        log_(spec, 1) {
    for (const Column* column : {&actions_, &rewards_, &next_.values, &terminated_, &truncated_}) {
      column->require_length_of(seen_.values);
    }
    if (seen_.values.rows() == 0) throw UsageError("observations is empty");
    if (seen_.frame_count() != next_.frame_count()) {
      throw UsageError("next_observations and observations differ in shape");
    }
  }

  PlayLog read() && {
    for (bool episode_over = true; log_.size() < actions_.rows();) {
      seen_.advance(false);
      if (episode_over || !goes_on()) begin_episode();
      const int action = next_action();
      const StepResult result = next_result();
      episode_over = result.episode_over();
      next_.advance(episode_over);
      if (!result.terminated && !next_.follows(seen_)) {
        next_.values.refuse("is not that step's stack of observations, moved on by one frame");
      }
      log_.add(0, action, result, next_.frame(next_.frame_count() - 1));
    }
    return std::move(log_);
  }

 private:
  // A step that does not take up from the last counts as an episode's first, so a log may have
  // gaps.
  bool goes_on() const {
    if (seen_.is_same_as(next_)) return true;
    if (std::cmp_equal(seen_.frame_count(), log_.spec().history)) return false;
    seen_.values.refuse(
        "is not the last step's next observation, though no episode ended there; history needs the "
        "steps in the order of play");
  }

  void begin_episode() {
    log_.begin_episode(0, seen_.frame(0));
    for (size_t i = 1; i < seen_.frame_count(); ++i) log_.add_opening_frame(0, seen_.frame(i));
  }

  int next_action() {
    const double number = actions_.next_number();
    const auto action = std::ranges::find(action_numbers_, number) - action_numbers_.begin();
    if (action == std::ssize(action_numbers_)) actions_.refuse_number(number, known_actions());
    if (seen_.masks && seen_.allowed[action] == 0)
      seen_.masks->refuse("forbids that step's action");
    return static_cast<int>(action);
  }

  std::string known_actions() const {
    const auto [least, most] = std::ranges::minmax(action_numbers_);
    return most - least + 1 == std::ssize(action_numbers_)
               ? formatted("an action: a whole number from {} to {}", least, most)
               : formatted("one of the actions {}", join(action_numbers_, ", "));
  }

  StepResult next_result() {
    const double reward = rewards_.next_number();
    if (!(std::abs(reward) <= FLT_MAX))
      rewards_.refuse_number(reward, "finite in single precision");
    return {.reward = reward,
            .terminated = terminated_.as_flag(terminated_.next_number()),
            .truncated = truncated_.as_flag(truncated_.next_number())};
  }

  std::vector<int> action_numbers_;
  LoggedObservations seen_;
  Column actions_;
  Column rewards_;
  LoggedObservations next_;
  Column terminated_;
  Column truncated_;
  PlayLog log_;
};

// Logs often have arrays that learning has no use for, but masks must not be lost to a misspelling.
void refuse_misspelt_masks(const Arrays& arrays) {
  constexpr size_t kMostSlips = 2;
  for (const auto& [name, open] : arrays) {
    for (const char* wanted : {kMasksArray, kNextMasksArray}) {
      if (arrays.contains(wanted) || edit_distance(name, wanted) > kMostSlips) continue;
      throw UsageError(formatted("it has an array '{}' (did you mean '{}'?)", name, wanted));
    }
  }
}

}  // namespace

PlayLog read_dataset(const std::string& dataset, const EnvSource& source, const EnvSpec& spec) {
  try {
    const Arrays arrays = source.open_dataset ? source.open_dataset(dataset) : open_npz(dataset);
    refuse_misspelt_masks(arrays);
    return DatasetReader(arrays, spec, source.action_numbers(spec)).read();
  } catch (const Error& error) {
    throw UsageError(formatted("dataset \"{}\": {}", dataset, error.what()));
  }
}

}  // namespace qrush
