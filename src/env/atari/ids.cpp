#include "env/atari/ids.h"

#include <cctype>

#include "base/text.h"

namespace qrush::atari {
namespace {

std::string camel_case(std::string_view snake_case) {
  std::string result;
  bool capital = true;
  for (const unsigned char c : snake_case) {
    if (c != '_') result += static_cast<char>(capital ? std::toupper(c) : c);
    capital = std::isalpha(c) == 0;
  }
  return result;
}

std::string timing_toml(int frame_skip, int frame_skip_max, double sticky_actions) {
  return formatted("frame_skip = {}\nframe_skip_max = {}\nsticky_actions = {:.2f}\n", frame_skip,
                   frame_skip_max, sticky_actions);
}

}  // namespace

std::vector<GameId> ids_of(std::string_view game) {
  const std::string name = camel_case(game);
  // At a skip of four, the blinking lasers of Space Invaders would never be seen.
  const int deterministic_skip = game == "space_invaders" ? 3 : 4;
  std::vector<GameId> ids = {{formatted("ALE/{}-v5", name), timing_toml(4, 0, 0.25)}};
  for (const auto& [version, sticky] : {std::pair{"-v4", 0.0}, std::pair{"-v0", 0.25}}) {
    ids.push_back({name + version, timing_toml(2, 4, sticky)});
    // This id leaves the skipping to the preprocessing, which skips four.
    ids.push_back({name + "NoFrameskip" + version, timing_toml(4, 0, sticky)});
    ids.push_back({name + "Deterministic" + version, timing_toml(deterministic_skip, 0, sticky)});
  }
  return ids;
}

}  // namespace qrush::atari
