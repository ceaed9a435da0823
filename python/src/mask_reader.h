#pragma once

#include <vector>

#include "number_array.h"

namespace qrush {

/// Reads action masks in the forms that Gymnasium, PettingZoo and sb3-contrib give them. It is used
/// with the GIL held. None stands for no mask.
class MaskReader {
 public:
  /// `spaces` is a qrush._spaces.Spaces.
  explicit MaskReader(nb::handle spaces);

  /// Clears the entries of `allowed`, one for each action, that `mask` forbids.
  void apply(nb::handle mask, std::span<uint8_t> allowed) const;

  /// Those of `count` actions that the observation's mask and `mask` both allow. There is one.
  std::vector<size_t> allowed_actions(nb::handle observation, nb::handle mask, size_t count) const;

  /// `info["action_mask"]`, or None.
  nb::object in_info(nb::handle info) const { return item_or_none(info, key_); }

  /// The mask of one observation.
  nb::object in_observation(nb::handle observation) const;
  /// The mask of one in a list of observations, or in a batch as a VectorEnv gives it.
  nb::object in_observations(nb::handle observations, size_t index, size_t batch) const;

  /// One of a batch of masks.
  nb::object row(nb::handle masks, size_t index, size_t batch) const;

 private:
  void apply_compound(nb::handle mask, std::span<uint8_t> allowed) const;
  nb::object newest(nb::object observed) const;
  bool batches_each_element(nb::handle masks, size_t batch) const;

  nb::str key_{"action_mask"};
  /// The number of choices for each element of an action.
  std::vector<size_t> choices_;
  bool flat_masks_by_element_;
  bool observes_stacked_masks_;
};

}  // namespace qrush
