#include "env/registry.h"

#include <algorithm>

#include "base/suggest.h"
#include "base/text.h"
#include "env/atari/atari_env.h"
#include "env/atari/ids.h"
#include "env/classic.h"
#include "env/rover.h"

namespace qrush {
namespace {

constexpr std::string_view kAtariFamily = "atari";

struct VectorEnvRow {
  std::string name;
  /// Gymnasium's id, if it has the same environment.
  std::string id;
  std::unique_ptr<Env> (*make)(const Config& config, uint64_t seed);
};

const std::vector<VectorEnvRow>& vector_envs() {
  static const std::vector<VectorEnvRow> rows = {
      {"cartpole", "CartPole-v1", make_cartpole},
      {"acrobot", "Acrobot-v1", make_acrobot},
      {"mountaincar", "MountainCar-v0", make_mountain_car},
      {"lunarlander", "LunarLander-v3", make_lunar_lander},
      {"rover", "", make_rover},
  };
  return rows;
}

struct KnownName {
  std::string spelling;
  EnvName env;
};

const std::vector<KnownName>& known_names() {
  static const std::vector<KnownName> names = [] {
    std::vector<KnownName> all;
    for (const EnvName& env : list_envs()) all.push_back({env.name, env});
    for (const VectorEnvRow& row : vector_envs()) {
      if (!row.id.empty()) all.push_back({row.id, {row.name, row.name, ""}});
    }
    for (const std::string_view game : atari::game_names()) {
      for (const auto& [id, settings_toml] : atari::ids_of(game)) {
        all.push_back({id, {std::string(game), std::string(kAtariFamily), settings_toml}});
      }
    }
    return all;
  }();
  return names;
}

/// "SpaceInvaders" and "space_invaders" are one name.
std::string comparable(std::string_view name) {
  std::string result = lower_case(name);
  std::erase(result, '_');
  return result;
}

}  // namespace

std::optional<EnvName> find_env(std::string_view name) {
  const std::string wanted = comparable(name);
  for (const KnownName& known : known_names()) {
    if (comparable(known.spelling) == wanted) return known.env;
  }
  return std::nullopt;
}

EnvName require_env(std::string_view name) {
  if (std::optional<EnvName> env = find_env(name)) return *std::move(env);
  std::vector<std::string> spellings;
  for (const KnownName& known : known_names()) spellings.push_back(known.spelling);
  const std::optional<std::string> meant = nearest(name, spellings);
  throw UsageError(
      formatted("unknown environment '{}'; {}", name,
                meant ? formatted("did you mean '{}'?", *meant) : "`qrush list` shows them all"));
}

std::vector<EnvName> list_envs() {
  std::vector<EnvName> envs;
  for (const VectorEnvRow& row : vector_envs()) envs.push_back({row.name, row.name, ""});
  for (const std::string_view game : atari::game_names()) {
    envs.push_back({std::string(game), std::string(kAtariFamily), ""});
  }
  return envs;
}

std::unique_ptr<Env> make_env(const Config& config, uint64_t seed) {
  const EnvName env = require_env(config.env);
  for (const VectorEnvRow& row : vector_envs()) {
    if (row.name == env.name) return row.make(config, seed);
  }
  return atari::make_atari_env(
      atari::load_emulator(env.name, {config.game_mode, config.game_difficulty}), config, seed);
}

}  // namespace qrush
