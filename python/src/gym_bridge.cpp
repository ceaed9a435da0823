#include "gym_bridge.h"

#include <cstring>

#include "base/text.h"

namespace qrush {

GymBridge::GymBridge(nb::handle python_source, std::atomic<bool>* interrupted_flag)
    : source(nb::borrow(python_source)),
      interrupted(interrupted_flag),
      encoder(source.attr("spaces")),
      spec(encoder.spec()),
      actions(source.attr("actions")) {
  for (const nb::handle action : actions.attr("tolist")()) {
    spec.action_names.emplace_back(nb::str(action).c_str());
  }
  // Nothing tells in advance whether some step will bring a mask.
  spec.masks_actions = true;
}

void GymBridge::encode(nb::handle observations, std::optional<size_t> batch) {
  if (encoder.encode(observations, encoded).value_or(1) == batch.value_or(1)) return;
  throw UsageError(formatted("the environment returned {} observations in place of {}",
                             encoded.size() / encoder.spec().frame_bytes(), batch.value_or(1)));
}

void GymBridge::write_frame(size_t index, nb::handle mask, bool last, Frame frame) const {
  // Of a stack of frames, a policy with a history of its own takes only the newest.
  const uint8_t* const end = encoded.data() + (index + 1) * encoder.spec().frame_bytes();
  void* const target =
      frame.pixels.empty() ? static_cast<void*>(frame.values.data()) : frame.pixels.data();
  std::memcpy(target, end - spec.frame_bytes(), spec.frame_bytes());

  if (frame.allowed.empty() || read_mask(mask, frame.allowed)) return;
  if (!last) throw UsageError("the action mask allows no action, but the episode has not ended");
  read_mask(nb::none(), frame.allowed);
}

nb::object GymBridge::mask_in(nb::handle info) const {
  PyObject* const mask =
      PyDict_Check(info.ptr()) ? PyDict_GetItem(info.ptr(), mask_key.ptr()) : nullptr;
  return mask != nullptr ? nb::borrow(mask) : nb::none();
}

StepResult step_result(nb::handle rewards, nb::handle terminated, nb::handle truncated,
                       size_t index, size_t count) {
  const auto entry = [&](nb::handle values, const char* name) {
    const NumberArray array(values);
    if (array.size() == count) return array[index];
    throw UsageError(
        formatted("step returned {} numbers as its {}, in place of {}", array.size(), name, count));
  };
  return {.reward = entry(rewards, "reward"),
          .terminated = entry(terminated, "terminated") != 0,
          .truncated = entry(truncated, "truncated") != 0};
}

}  // namespace qrush
