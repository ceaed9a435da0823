#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace qrush::atari {

struct GameId {
  std::string id;
  std::string settings_toml;
};

/// The ids under which Gym and Gymnasium know `game`, with the settings that each brings.
std::vector<GameId> ids_of(std::string_view game);

}  // namespace qrush::atari
