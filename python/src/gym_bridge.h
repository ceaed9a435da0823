#pragma once

#include <array>

#include "base/text.h"
#include "encoder.h"
#include "env/env_group.h"
#include "gil.h"
#include "mask_reader.h"
#include "qrush/config.h"

namespace qrush {

/// What all the environments of one qrush._environments.Source share. Its methods need the GIL.
struct GymBridge {
  GymBridge(nb::handle python_source, std::atomic<bool>* interrupted_flag);

  /// Encodes one observation, or exactly `batch` of them, for `write_frame`.
  void encode(nb::handle observations, std::optional<size_t> batch = {});

  /// An action is allowed if each of `given_masks` is None or allows it. After an episode's last
  /// step, none need be.
  void write_frame(size_t index, std::initializer_list<nb::handle> given_masks, bool last,
                   Frame frame) const;

  nb::object source;
  std::atomic<bool>* interrupted;
  Encoder encoder;
  MaskReader masks;
  EnvSpec spec;
  /// What the environment is given for each action of `spec`.
  nb::object actions;
  std::vector<uint8_t> encoded;
};

/// The items of what `reset` or `step` returned.
template <size_t kCount>
std::array<nb::object, kCount> unpack(const nb::object& result) {
  const bool sequence = PyTuple_Check(result.ptr()) || PyList_Check(result.ptr());
  if (!sequence || nb::len(result) != kCount) {
    throw UsageError(formatted(
        "{}, not {}",
        kCount == 2 ? "reset must return (observation, info)"
                    : "step must return (observation, reward, terminated, truncated, info)",
        sequence ? formatted("{} values", nb::len(result))
                 : formatted("a value of type {}", nb::inst_name(result).c_str())));
  }
  std::array<nb::object, kCount> items;
  const auto item_of = PyTuple_Check(result.ptr()) ? PyTuple_GetItem : PyList_GetItem;
  for (Py_ssize_t i = 0; i < std::ssize(items); ++i)
    items[i] = nb::borrow(item_of(result.ptr(), i));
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
