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

// Only the statistics of a wrapper can change, so most runs are saved without the GIL.
std::function<std::string()> spaces_reader(const std::shared_ptr<GymBridge>& bridge) {
  auto read = [bridge] {
    return in_python(bridge->interrupted,
                     [&] { return nb::cast<std::string>(bridge->source.attr("spaces_json")()); });
  };
  if (nb::cast<bool>(bridge->source.attr("envs").attr("normalization").attr("in_use"))) return read;
  return [fixed = read()] { return fixed; };
}

}  // namespace

EnvSource gym_source(nb::handle source, std::atomic<bool>* interrupted, const Policy* policy) {
  const auto bridge = share_without_gil<GymBridge>(source, interrupted);
  if (policy != nullptr) {
    adopt_spec(bridge->spec, policy->spec());
    source.attr("prepare_for")(policy->spaces_json());
  }
  const nb::object spaces = source.attr("spaces");
  const nb::object envs = source.attr("envs");
  const EnvFactory single = [bridge](uint64_t seed) {
    return std::make_unique<GymEnv>(bridge, seed);
  };

  EnvSource result{.first_action_number = nb::cast<int>(spaces.attr("first_action_number")),
                   .concurrent_games = 1,
                   .profile = {bridge->spec, nb::cast<bool>(spaces.attr("discrete")),
                               nb::cast<double>(source.attr("input_gain"))},
                   .spaces_json = spaces_reader(bridge)};
  if (policy != nullptr || !envs.attr("make").is_none()) result.single = single;
  result.profile.turn_based = nb::cast<bool>(source.attr("takes_turns"));
  const auto make_group = !envs.attr("vector").is_none()            ? make_vector_group
                          : nb::cast<int>(envs.attr("players")) > 0 ? make_game_group
                                                                    : make_gym_group;
  result.group = [bridge, make_group](const Config& config) { return make_group(bridge, config); };
  return result;
}

}  // namespace qrush
