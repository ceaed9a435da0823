#include "dataset/writing.h"

#include <algorithm>
#include <numeric>

#include "base/text.h"
#include "dataset/rows.h"

namespace qrush {
namespace {

using RowWriter = std::function<void(int64_t step, std::span<double> row)>;

std::function<ArrayStream()> array_of_rows(int64_t steps, std::vector<int64_t> shape,
                                           const char* type, const RowWriter& write_row) {
  const size_t size = std::reduce(shape.begin(), shape.end(), size_t{1}, std::multiplies());
  shape.insert(shape.begin(), steps);
  const auto read = [write_row, row = std::vector<double>(size), used = size,
                     step = int64_t{0}](std::span<double> numbers) mutable {
    while (!numbers.empty()) {
      if (used == row.size()) write_row(step++, row);
      used %= row.size();
      const size_t count = std::min(numbers.size(), row.size() - used);
      std::ranges::copy(std::span(row).subspan(used, count), numbers.begin());
      used += count;
      numbers = numbers.subspan(count);
    }
  };
  return [array = ArrayStream{shape, read, type}] { return array; };
}

template <class NumberAt>
std::function<ArrayStream()> array_of_numbers(int64_t steps, const char* type, NumberAt number_at) {
  return array_of_rows(steps, {}, type, [number_at](int64_t step, std::span<double> row) {
    row[0] = static_cast<double>(number_at(step));
  });
}

/// The frame from before each step, or that from after it.
class StepFrames {
 public:
  StepFrames(const PlayLog& play, bool next) : play_(&play), next_(next) {}

  std::span<const uint8_t> operator()(int64_t step) const {
    const FrameId after = (*play_)[step].next_frame;
    return play_->frame(next_ ? after : play_->previous(after), scratch_);
  }
  std::span<const uint8_t> mask(int64_t step) const {
    return (*this)(step).subspan(play_->spec().frame_bytes());
  }

 private:
  const PlayLog* play_;
  bool next_;
  mutable std::vector<uint8_t> scratch_;
};

bool masks_some_action(const PlayLog& play) {
  if (!play.spec().masks_actions) return false;
  for (const StepFrames& frames : {StepFrames(play, false), StepFrames(play, true)}) {
    for (int64_t step = 0; step < play.size(); ++step) {
      if (std::ranges::contains(frames.mask(step), 0)) return true;
    }
  }
  return false;
}

Arrays arrays_of(const PlayLog& play, std::span<const int> action_numbers) {
  const EnvSpec& spec = play.spec();
  const int64_t steps = play.size();
  const auto is_cut_off = [&play, steps](int64_t step) {
    const bool last = step + 1 == steps || play.begins_episode(step + 1);
    return play[step].truncated || (last && !play[step].terminated);
  };
  const auto action_at = [&play, action_numbers](int64_t step) {
    return action_numbers[play[step].action];
  };
  Arrays arrays{
      {kActionsArray, array_of_numbers(steps, "i8", action_at)},
      {kRewardsArray, array_of_numbers(steps, "f8", [&play](int64_t i) { return play[i].reward; })},
      {kTerminatedArray,
       array_of_numbers(steps, "b1", [&play](int64_t i) { return play[i].terminated; })},
      {kTruncatedArray, array_of_numbers(steps, "b1", is_cut_off)}};

  const bool masked = masks_some_action(play);
  for (const bool next : {false, true}) {
    const StepFrames frames(play, next);
    arrays[next ? kNextObservationsArray : kObservationsArray] =
        array_of_rows(steps, frame_row_shape(spec), spec.frame_floats() == 0 ? "u1" : "f4",
                      [&spec, frames](int64_t step, std::span<double> row) {
                        frame_to_row(spec, frames(step).data(), row);
                      });
    if (!masked) continue;
    arrays[next ? kNextMasksArray : kMasksArray] = array_of_rows(
        steps, {spec.action_count()}, "b1", [frames](int64_t step, std::span<double> row) {
          std::ranges::transform(frames.mask(step), row.begin(), [](uint8_t x) { return x != 0; });
        });
  }
  return arrays;
}

}  // namespace

void write_dataset(const PlayLog& play, std::span<const int> action_numbers,
                   const EnvSource& source, const FilePath& file) {
  const Arrays arrays = arrays_of(play, action_numbers);
  replace_file(file, [&](File& opened) {
    write_npz(source.decode_dataset ? source.decode_dataset(arrays) : arrays, opened);
  });
}

void write_dataset(const Transitions& transitions, const std::filesystem::path& file) {
  const int64_t steps = std::ssize(transitions.actions);
  const auto numbers = [](const auto& values, const char* type) {
    return array_of_numbers(std::ssize(values), type, [&values](int64_t i) { return values[i]; });
  };
  const auto rows = [&](const char* name, const std::vector<float>& values) {
    if (steps == 0 || values.empty() || values.size() % steps != 0) {
      throw UsageError(formatted("{} has {} numbers, which is not so many for each of {} actions",
                                 name, values.size(), steps));
    }
    return array_of_rows(steps, {std::ssize(values) / steps}, "f4",
                         [&values](int64_t step, std::span<double> row) {
                           std::copy_n(&values[step * row.size()], row.size(), row.begin());
                         });
  };
  const Arrays arrays{
      {kObservationsArray, rows(kObservationsArray, transitions.observations)},
      {kActionsArray, numbers(transitions.actions, "i8")},
      {kRewardsArray, numbers(transitions.rewards, "f8")},
      {kNextObservationsArray, rows(kNextObservationsArray, transitions.next_observations)},
      {kTerminatedArray, numbers(transitions.terminated, "b1")},
      {kTruncatedArray, numbers(transitions.truncated, "b1")}};
  replace_file(file, [&](File& opened) { write_npz(arrays, opened); });
}

}  // namespace qrush
