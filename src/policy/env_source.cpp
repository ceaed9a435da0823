#include "policy/env_source.h"

#include <algorithm>

#include "base/resources.h"
#include "base/text.h"
#include "env/atari/emulator.h"
#include "env/registry.h"

namespace qrush {
namespace {

std::string describe_spec(const EnvSpec& spec) {
  const std::string frame =
      spec.kind == EnvSpec::Kind::kImage
          ? formatted("{}x{}x{} pixels", spec.channels, spec.height, spec.width)
          : formatted("{} numbers", spec.frame_elements());
  return formatted("{} frame(s) of {}{} and {}actions [{}]", spec.history, frame,
                   spec.padding == EnvSpec::Padding::kZeros ? " padded with zeros" : "",
                   spec.masks_actions ? "masked " : "", join(spec.action_names, ", "));
}

}  // namespace

std::vector<int> EnvSource::action_numbers(const EnvSpec& spec) const {
  std::vector<int> numbers;
  for (const std::string& name : spec.action_names) {
    const auto known = std::find(known_actions.begin(), known_actions.end(), name);
    numbers.push_back(static_cast<int>(known != known_actions.end()
                                           ? known - known_actions.begin()
                                           : first_action_number + std::ssize(numbers)));
  }
  return numbers;
}

EnvSource env_source(const Config& config, const EnvFactory& custom) {
  if (custom) return {.single = custom};
  if (!config.env_kwargs.empty()) {
    throw UsageError(
        formatted("env_kwargs is for Gymnasium's environments, but {} is native; an id such as "
                  "gymnasium:CartPole-v1 names Gymnasium's own",
                  config.env));
  }
  EnvSource source{.single = [config](uint64_t seed) { return make_env(config, seed); }};
  if (const EnvName env = require_env(config.env); env.family == "atari") {
    source.known_actions = atari::minimal_action_names(env.name);
  }
  return source;
}

EnvProvider native_or(const EnvProvider& others) {
  return [others](const Config& config) {
    return others && !find_env(config.env) ? others(config) : env_source(config);
  };
}

void validate(const EnvSpec& spec) {
  const auto require_within = [](const char* what, int64_t value, int64_t max) {
    if (value >= 1 && value <= max) return;
    throw UsageError(
        formatted("the environment's {} must be from 1 to {}, not {}", what, max, value));
  };
  const bool image = spec.kind == EnvSpec::Kind::kImage;
  require_within("channels", spec.channels, image ? 64 : 1 << 20);
  require_within("height", spec.height, image ? 1024 : 1);
  require_within("width", spec.width, image ? 1024 : 1);
  require_within("history", spec.history, 16);
  require_within("number of actions", spec.action_count(), 4096);
}

void require_same_spec(const EnvSpec& trained_on, const EnvSpec& environment) {
  if (trained_on == environment) return;
  throw Error(formatted("the network was trained on {}, but the environment has {}",
                        describe_spec(trained_on), describe_spec(environment)));
}

// More threads than cores only wait for each other, and no result depends on their number.
int thread_count(int threads) {
  const int cores = available_cores();
  return threads > 0 ? std::min(threads, cores) : cores;
}

}  // namespace qrush
