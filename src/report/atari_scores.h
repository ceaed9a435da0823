#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// The field's yardsticks for Atari. They only score runs: no training depends on them.

namespace qrush {

/// The scores that count as 0 and as 1.
struct ScoreRange {
  double zero;
  double one;

  double normalised(double score) const { return (score - zero) / (one - zero); }
};

/// From random play to the human tester's. Nothing unless `env` is a name or id of one of the 57.
std::optional<ScoreRange> human_range(std::string_view env);

/// Games that papers report together, by their short names.
struct GameSet {
  std::string name;
  std::vector<std::string> games;
  /// For each game, if the set predicts the median of all 57 rather than having its own.
  std::vector<double> weights{};

  /// In percent, from each game's own score. NaN if one is, or if a game has no human's score.
  double index(std::span<const double> scores) const;
};

const std::vector<GameSet>& game_sets();

}  // namespace qrush
