#pragma once

#include <array>

#include "encoder.h"
#include "env/env_group.h"
#include "gil.h"
#include "qrush/config.h"

namespace qrush {

/// What all the environments of one qrush._environments.Source share. Its methods need the GIL.
struct GymBridge {
  GymBridge(nb::handle python_source, std::atomic<bool>* interrupted_flag);

  /// Encodes one observation, or exactly `batch` of them, for `write_frame`.
  void encode(nb::handle observations, std::optional<size_t> batch = {});

  /// `mask` may be None. After an episode's last step, it need not allow anything.
  void write_frame(size_t index, nb::handle mask, bool last, Frame frame) const;

  /// `info["action_mask"]`, or None.
  nb::object mask_in(nb::handle info) const;

  nb::object source;
  std::atomic<bool>* interrupted;
  Encoder encoder;
  EnvSpec spec;
  /// What the environment is given for each action of `spec`.
  nb::object actions;
  nb::str mask_key{"action_mask"};
  std::vector<uint8_t> encoded;
};

/// The items of what `reset` or `step` returned.
template <size_t kCount>
std::array<nb::object, kCount> unpack(const nb::object& result) {
  const bool sequence = PyTuple_Check(result.ptr()) || PyList_Check(result.ptr());
  if (!sequence || nb::len(result) != kCount) {
    throw UsageError(kCount == 2
                         ? "reset must return (observation, info)"
                         : "step must return (observation, reward, terminated, truncated, info)");
  }
  std::array<nb::object, kCount> items;
  for (size_t i = 0; i < kCount; ++i)
    items[i] = nb::borrow(PySequence_Fast_GET_ITEM(result.ptr(), i));
  return items;
}

/// Reads entry `index` of `count`.
StepResult step_result(nb::handle rewards, nb::handle terminated, nb::handle truncated,
                       size_t index = 0, size_t count = 1);

/// Many environments pass their seed on to generators that take only 32 bits, and add to it.
inline uint64_t gym_seed(uint64_t seed) { return seed >> 34; }

/// The source's VectorEnv.
std::unique_ptr<EnvGroup> make_vector_group(std::shared_ptr<GymBridge> bridge,
                                            const Config& config);

}  // namespace qrush
