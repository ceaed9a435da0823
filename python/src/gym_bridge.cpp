#include "gym_bridge.h"

#include <algorithm>
#include <cstring>

#include "base/random.h"
#include "base/text.h"

namespace qrush {

GymBridge::GymBridge(nb::handle python_source, std::atomic<bool>* interrupted_flag)
    : source(nb::borrow(python_source)),
      interrupted(interrupted_flag),
      encoder(source.attr("spaces")),
      masks(source.attr("spaces")),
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

void GymBridge::write_frame(size_t index, std::initializer_list<nb::handle> given_masks, bool last,
                            Frame frame) const {
  // Of a stack of frames, a policy with a history of its own takes only the newest.
  const uint8_t* const end = encoded.data() + (index + 1) * encoder.spec().frame_bytes();
  void* const target =
      frame.pixels.empty() ? static_cast<void*>(frame.values.data()) : frame.pixels.data();
  std::memcpy(target, end - spec.frame_bytes(), spec.frame_bytes());

  if (frame.allowed.empty()) return;
  std::ranges::fill(frame.allowed, 1);
  for (const nb::handle mask : given_masks) masks.apply(mask, frame.allowed);
  if (std::ranges::contains(frame.allowed, 1)) return;
  if (!last) throw UsageError("the action mask allows no action, but the episode has not ended");
  std::ranges::fill(frame.allowed, 1);
}

nb::list gym_seeds(const Config& config) {
  nb::list seeds;
  for (int i = 0; i < config.num_envs; ++i) {
    seeds.append(gym_seed(Random(config.seed, Stream::kEnv, i).bits()));
  }
  return seeds;
}

std::string PythonGroup::name_of(int index) const {
  return in_python(bridge_->interrupted, [&] {
    return std::string(nb::str(bridge_->source.attr("name_of")(index)).c_str());
  });
}

StepResult step_result(nb::handle rewards, nb::handle terminated, nb::handle truncated,
                       size_t index, size_t count) {
  const auto entry = [&](nb::handle values, const char* name) {
    const NumberArray array(values, name);
    if (array.size() == count) return array[index];
    throw UsageError(
        formatted("step returned {} numbers as {}, in place of {}", array.size(), name, count));
  };
  return {.reward = entry(rewards, "the reward"),
          .terminated = entry(terminated, "the flag terminated") != 0,
          .truncated = entry(truncated, "the flag truncated") != 0};
}

}  // namespace qrush
