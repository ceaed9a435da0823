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

/// For the first reset of each of a run's environments. It needs the GIL.
nb::list gym_seeds(const Config& config);

/// What all groups of Python environments have in common. They run Python only on the thread that
/// steps them, since environments may hold things that belong to one, such as a graphics context.
class PythonGroup : public EnvGroup {
 public:
  explicit PythonGroup(std::shared_ptr<GymBridge> bridge) : bridge_(std::move(bridge)) {}

  const EnvSpec& spec() const final { return bridge_->spec; }
  std::string name_of(int index) const override;
  bool persistent() const final { return false; }
  void persist(Archive& /*archive*/) final {}

 protected:
  /// Calls `function`, with the GIL held, and adds to its error which environment it was about.
  template <class Function>
  void naming_errors(int index, const Function& function) const {
    try {
      function();
    } catch (const nb::python_error& error) {
      if (size() > 1 && error.matches(PyExc_Exception)) {
        error.value().attr("add_note")(formatted("It came from {}.", name_of(index)).c_str());
      }
      throw;
    } catch (const UsageError& error) {
      if (size() == 1) throw;
      throw UsageError(formatted("{}, in {}", error.what(), name_of(index)));
    }
  }

  std::shared_ptr<GymBridge> bridge_;
};

/// The source's single environments, its VectorEnv, and its games with a slot for each player.
std::unique_ptr<EnvGroup> make_gym_group(std::shared_ptr<GymBridge> bridge, const Config& config);
std::unique_ptr<EnvGroup> make_vector_group(std::shared_ptr<GymBridge> bridge,
                                            const Config& config);
std::unique_ptr<EnvGroup> make_game_group(std::shared_ptr<GymBridge> bridge, const Config& config);

}  // namespace qrush
