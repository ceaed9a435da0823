#include "report/atari_scores.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "env/registry.h"
#include "report/statistics.h"

namespace qrush {
namespace {

struct ReferenceScores {
  std::string_view game;
  double random;
  double human;
};

// As DeepMind publishes them in DQN Zoo: after up to 30 no-ops, in games of up to 108,000 frames.
// clang-format off
constexpr ReferenceScores kReferenceScores[] = {
  {"alien", 227.8, 7127.7},                 {"amidar", 5.8, 1719.5},
  {"assault", 222.4, 742},                  {"asterix", 210, 8503.3},
  {"asteroids", 719.1, 47388.7},            {"atlantis", 12850, 29028.1},
  {"bank_heist", 14.2, 753.1},              {"battle_zone", 2360, 37187.5},
  {"beam_rider", 363.9, 16926.5},           {"berzerk", 123.7, 2630.4},
  {"bowling", 23.1, 160.7},                 {"boxing", 0.1, 12.1},
  {"breakout", 1.7, 30.5},                  {"centipede", 2090.9, 12017},
  {"chopper_command", 811, 7387.8},         {"crazy_climber", 10780.5, 35829.4},
  {"defender", 2874.5, 18688.9},            {"demon_attack", 152.1, 1971},
  {"double_dunk", -18.6, -16.4},            {"enduro", 0, 860.5},
  {"fishing_derby", -91.7, -38.7},          {"freeway", 0, 29.6},
  {"frostbite", 65.2, 4334.7},              {"gopher", 257.6, 2412.5},
  {"gravitar", 173, 3351.4},                {"hero", 1027, 30826.4},
  {"ice_hockey", -11.2, 0.9},               {"jamesbond", 29, 302.8},
  {"kangaroo", 52, 3035},                   {"krull", 1598, 2665.5},
  {"kung_fu_master", 258.5, 22736.3},       {"montezuma_revenge", 0, 4753.3},
  {"ms_pacman", 307.3, 6951.6},             {"name_this_game", 2292.3, 8049},
  {"phoenix", 761.4, 7242.6},               {"pitfall", -229.4, 6463.7},
  {"pong", -20.7, 14.6},                    {"private_eye", 24.9, 69571.3},
  {"qbert", 163.9, 13455},                  {"riverraid", 1338.5, 17118},
  {"road_runner", 11.5, 7845},              {"robotank", 2.2, 11.9},
  {"seaquest", 68.4, 42054.7},              {"skiing", -17098.1, -4336.9},
  {"solaris", 1236.3, 12326.7},             {"space_invaders", 148, 1668.7},
  {"star_gunner", 664, 10250},              {"surround", -10, 6.5},
  {"tennis", -23.8, -8.3},                  {"time_pilot", 3568, 5229.2},
  {"tutankham", 11.4, 167.6},               {"up_n_down", 533.4, 11693.2},
  {"venture", 0, 1187.5},                   {"video_pinball", 16256.9, 17667.9},
  {"wizard_of_wor", 563.5, 4756.5},         {"yars_revenge", 3092.9, 54576.9},
  {"zaxxon", 32.5, 9173.3},
};
// clang-format on

}  // namespace

std::optional<ScoreRange> human_range(std::string_view env) {
  const std::optional<EnvName> native = find_env(env);
  if (!native) return std::nullopt;
  const auto* found = std::ranges::find(kReferenceScores, native->name, &ReferenceScores::game);
  if (found == std::ranges::end(kReferenceScores)) return std::nullopt;
  return ScoreRange{found->random, found->human};
}

double GameSet::index(std::span<const double> scores) const {
  std::vector<double> normalised;
  for (const auto& [game, score] : std::views::zip(games, scores)) {
    const std::optional<ScoreRange> human = human_range(game);
    if (!human || std::isnan(score)) return NAN;
    normalised.push_back(human->normalised(score));
  }
  if (weights.empty()) return 100 * median(normalised);
  double product = 1;
  for (const auto [weight, score] : std::views::zip(weights, normalised)) {
    product *= std::pow(1 + 100 * std::max(score, 0.0), weight);
  }
  return product - 1;
}

const std::vector<GameSet>& game_sets() {
  // The weights are those of Aitchison et al. 2023, and the 26 games those of Kaiser et al. 2020.
  // clang-format off
  static const std::vector<GameSet> sets = {
    {"atari-5", {"battle_zone", "double_dunk", "name_this_game", "phoenix", "qbert"},
     {0.3820, 0.0679, 0.3108, 0.1241, 0.0805}},
    {"atari-3-val", {"assault", "ms_pacman", "yars_revenge"}, {0.3353, 0.4236, 0.1916}},
    {"atari-100k",
     {"alien", "amidar", "assault", "asterix", "bank_heist", "battle_zone", "boxing", "breakout",
      "chopper_command", "crazy_climber", "demon_attack", "freeway", "frostbite", "gopher", "hero",
      "jamesbond", "kangaroo", "krull", "kung_fu_master", "ms_pacman", "pong", "private_eye",
      "qbert", "road_runner", "seaquest", "up_n_down"}},
    {"atari-57",
     kReferenceScores | std::views::transform(&ReferenceScores::game) |
         std::ranges::to<std::vector<std::string>>()}};
  // clang-format on
  return sets;
}

}  // namespace qrush
