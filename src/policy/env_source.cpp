#include "policy/env_source.h"

#include <algorithm>

#include "base/random.h"
#include "base/resources.h"
#include "base/text.h"
#include "env/atari/emulator.h"
#include "env/history.h"
#include "env/registry.h"

namespace qrush {
namespace {

std::string describe_spec(const EnvSpec& spec) {
  std::string frame = spec.kind == EnvSpec::Kind::kImage
                          ? formatted("{}x{}x{} pixels", spec.channels, spec.height, spec.width)
                          : formatted("{} numbers", spec.frame_elements());
  if (spec.numbers_beside_image > 0)
    frame += formatted(" and {} numbers", spec.numbers_beside_image);
  return formatted("{} frame(s) of {}{} and {}actions [{}]", spec.history, frame,
                   spec.padding == EnvSpec::Padding::kZeros ? " padded with zeros" : "",
                   spec.masks_actions ? "masked " : "", join(spec.action_names, ", "));
}

bool name_one_native_env(std::string_view recorded, std::string_view named) {
  const std::optional<EnvName> first = find_env(recorded);
  const std::optional<EnvName> second = find_env(named);
  return first && second && first->name == second->name && second->settings_toml.empty();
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

std::unique_ptr<EnvGroup> EnvSource::training_group(Config config, int64_t steps,
                                                    ThreadPool& pool) const {
  const auto make = [&] {
    return with_history(
        config, group ? group(config) : make_env_group(single, config.num_envs, config.seed, pool));
  };
  if (auto envs = make(); steps == 0 || envs->persistent()) return envs;
  config.seed = Random(Random(config.seed).bits(), Stream::kEnv, steps).bits();
  return make();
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
    source.known_actions = atari::action_names(env.name, config.full_action_set);
  }
  return source;
}

EnvProvider native_or(const EnvProvider& others, const std::string& named) {
  return [others, named](const Config& config) {
    if (!named.empty() && !name_one_native_env(config.env, named)) {
      if (others) return others(config);
      throw UsageError(formatted("only the Python package's command can put {} in place of {}",
                                 named, config.env));
    }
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
  if (spec.numbers_beside_image != 0) {
    if (!image) throw UsageError("numbers_beside_image needs an image");
    require_within("numbers_beside_image", spec.numbers_beside_image, 1 << 20);
  }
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
