#include "mask_reader.h"

#include <nanobind/stl/vector.h>

#include <algorithm>
#include <numeric>

#include "base/text.h"
#include "qrush/error.h"

namespace qrush {
namespace {

constexpr const char* kMaskName = "the action mask";
constexpr int kMaxMaskDepth = 8;

bool holds_sequences(nb::handle object) {
  return sequence_length(object) > 0 && sequence_length(nb::object(object[0])) > 0;
}

/// A mask's innermost arrays, one after another.
struct FlatMask {
  void append(nb::handle mask, int depth = 0) {
    if (depth < kMaxMaskDepth && holds_sequences(mask)) {
      for (const nb::handle inner : mask) append(inner, depth + 1);
      return;
    }
    const NumberArray array(mask, kMaskName);
    lengths.push_back(array.size());
    for (size_t i = 0; i < array.size(); ++i) entries.push_back(array[i] != 0 ? 1 : 0);
  }

  std::vector<uint8_t> entries;
  std::vector<size_t> lengths;
};

}  // namespace

MaskReader::MaskReader(nb::handle spaces)
    : choices_(nb::cast<std::vector<size_t>>(spaces.attr("action_sizes"))),
      flat_masks_by_element_(nb::cast<bool>(spaces.attr("flat_masks_by_element"))),
      observes_stacked_masks_(nb::cast<bool>(spaces.attr("observes_stacked_masks"))) {}

void MaskReader::apply(nb::handle mask, std::span<uint8_t> allowed) const {
  if (mask.is_none()) return;
  if (choices_.size() > 1) return apply_compound(mask, allowed);
  const NumberArray array(mask, kMaskName);
  if (array.size() != allowed.size()) {
    throw UsageError(formatted("the action mask has {} entries, but needs {}: one for each action",
                               array.size(), allowed.size()));
  }
  for (size_t i = 0; i < allowed.size(); ++i) allowed[i] &= array[i] != 0 ? 1 : 0;
}

std::vector<size_t> MaskReader::allowed_actions(nb::handle observation, nb::handle mask,
                                                size_t count) const {
  std::vector<uint8_t> allowed(count, 1);
  apply(in_observation(observation), allowed);
  apply(mask, allowed);
  std::vector<size_t> actions;
  for (size_t action = 0; action < count; ++action) {
    if (allowed[action] != 0) actions.push_back(action);
  }
  if (actions.empty()) throw UsageError("the action mask allows no action");
  return actions;
}

void MaskReader::apply_compound(nb::handle mask, std::span<uint8_t> allowed) const {
  FlatMask flat;
  flat.append(mask);
  const size_t all_choices = std::reduce(choices_.begin(), choices_.end());
  const bool one_array = flat.lengths.size() == 1;
  const bool by_element = one_array ? flat.entries.size() == all_choices &&
                                          (all_choices != allowed.size() || flat_masks_by_element_)
                                    : flat.lengths == choices_;
  if (!by_element && flat.entries.size() != allowed.size()) {
    throw UsageError(formatted(
        "the action mask has {} entries, but needs {} for the action's elements, or {}: one for "
        "each combination",
        join(flat.lengths, " + "), join(choices_, " + "), allowed.size()));
  }
  for (size_t action = 0; action < allowed.size(); ++action) {
    if (!by_element) {
      allowed[action] &= flat.entries[action];
      continue;
    }
    // An action's number has a digit for each element, and the last changes fastest.
    size_t digits = action;
    size_t start = all_choices;
    for (size_t element = choices_.size(); element-- > 0; digits /= choices_[element]) {
      start -= choices_[element];
      allowed[action] &= flat.entries[start + digits % choices_[element]];
    }
  }
}

nb::object MaskReader::in_observation(nb::handle observation) const {
  return newest(item_or_none(observation, key_));
}

nb::object MaskReader::in_observations(nb::handle observations, size_t index, size_t batch) const {
  if (!PyTuple_Check(observations.ptr()) && !PyDict_Check(observations.ptr()) &&
      sequence_length(observations) == batch) {
    return in_observation(nb::object(observations[index]));
  }
  return newest(row(item_or_none(observations, key_), index, batch));
}

nb::object MaskReader::newest(nb::object observed) const {
  if (!observes_stacked_masks_ || !holds_sequences(observed)) return observed;
  return observed[nb::len(observed) - 1];
}

nb::object MaskReader::row(nb::handle masks, size_t index, size_t batch) const {
  if (masks.is_none()) return nb::none();
  nb::list own;
  if (batches_each_element(masks, batch)) {
    for (const nb::handle element : masks) own.append(element[index]);
    return own;
  }
  if (sequence_length(masks) == batch) {
    nb::object mask = masks[index];
    if (mask.is_none() || sequence_length(mask) > 0) return mask;
  }
  const NumberArray flat(masks, kMaskName);
  if (flat.size() % batch != 0) {
    throw UsageError(formatted("action masks of shape {} do not suit a batch of {}",
                               shape_text(flat.shape()), batch));
  }
  const size_t length = flat.size() / batch;
  for (size_t i = 0; i < length; ++i) own.append(flat[index * length + i]);
  return own;
}

// Gymnasium batches a tuple of arrays as a tuple of batches.
bool MaskReader::batches_each_element(nb::handle masks, size_t batch) const {
  if (!PyTuple_Check(masks.ptr()) || nb::len(masks) != choices_.size()) return false;
  const nb::object first = masks[0];
  return nb::hasattr(first, "shape") && sequence_length(nb::object(first.attr("shape"))) == 2 &&
         nb::len(first) == batch;
}

}  // namespace qrush
