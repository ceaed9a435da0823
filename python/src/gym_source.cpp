#include "gym_source.h"

#include <nanobind/stl/string.h>

#include "gym_env.h"

namespace qrush {
namespace {

// A policy of a native environment has other names for its actions, and may stack frames itself.
// The environment then shows single frames, or stacks of its own.
void adopt_spec(EnvSpec& own, const EnvSpec& trained_on) {
  EnvSpec stacked = trained_on;
  stacked.history = 1;
  if (own.channels != trained_on.channels) stacked.channels *= trained_on.history;
  stacked.padding = own.padding;
  stacked.masks_actions = own.masks_actions;
  if (own.action_count() == stacked.action_count()) own.action_names = stacked.action_names;
  try {
    require_same_spec(stacked, own);
  } catch (const Error& error) {
    throw UsageError(error.what());
  }
  own = trained_on;
}

}  // namespace

EnvSource gym_source(nb::handle source, std::atomic<bool>* interrupted, const Policy* policy) {
  const auto bridge = share_without_gil<GymBridge>(source, interrupted);
  if (policy != nullptr) adopt_spec(bridge->spec, policy->spec());
  const nb::object spaces = source.attr("spaces");
  const nb::object envs = source.attr("envs");
  const EnvFactory single = [bridge](uint64_t seed) {
    return std::make_unique<GymEnv>(bridge, seed);
  };

  EnvSource result{.first_action_number = nb::cast<int>(spaces.attr("first_action_number")),
                   .concurrent_games = 1,
                   .profile = {bridge->spec, nb::cast<bool>(spaces.attr("discrete")),
                               nb::cast<double>(source.attr("input_gain"))},
                   .spaces_json = nb::cast<std::string>(spaces.attr("to_json")())};
  if (policy != nullptr || !envs.attr("make").is_none()) result.single = single;
  result.profile.turn_based = nb::cast<bool>(source.attr("takes_turns"));
  const auto make_group = !envs.attr("vector").is_none()            ? make_vector_group
                          : nb::cast<int>(envs.attr("players")) > 0 ? make_game_group
                                                                    : make_gym_group;
  result.group = [bridge, make_group](const Config& config) { return make_group(bridge, config); };
  return result;
}

}  // namespace qrush
