#include <limits>

#include "gym_bridge.h"
#include "qrush/settings.h"

namespace qrush {
namespace {

/// Games with several players. Each player of each has a slot, which stands still from its move
/// until its next qrush._tables.Sight.
class GameGroup final : public PythonGroup {
 public:
  GameGroup(std::shared_ptr<GymBridge> bridge, const Config& config)
      : PythonGroup(std::move(bridge)) {
    in_python(bridge_->interrupted, [&] {
      players_per_game_ = nb::cast<int>(bridge_->source.attr("envs").attr("players"));
      tables_ =
          share_without_gil<Tables>(bridge_->source.attr("tables")(to_toml(config).c_str()),
                                    gym_seeds(config), bridge_->source.attr("single_actions"));
    });
    const int64_t players = int64_t{config.num_envs} * players_per_game_;
    if (players > kMaxPlayers) {
      throw UsageError(
          formatted("{} games of {} players are more than the {} that can play at once",
                    config.num_envs, players_per_game_, kMaxPlayers));
    }
    players_.resize(players);
  }

  int size() const override { return static_cast<int>(players_.size()); }
  std::string name_of(int index) const override {
    return PythonGroup::name_of(index / players_per_game_);
  }

  void reset(std::span<EnvSlot> slots) override {
    in_python(bridge_->interrupted,
              [&] { show(tables_->crew.attr("reset")(tables_->seeds), slots); });
    // Every slot has to show something. Those that wait begin again at their first turn.
    const FrameBuffer any = std::ranges::find_if(slots, &EnvSlot::restarted)->first_frame;
    for (EnvSlot& slot : slots) {
      if (!std::exchange(slot.restarted, true)) slot.first_frame = any;
    }
  }

  // All games move at once, and the results of later ranges wait in their slots.
  void step(std::span<EnvSlot> slots, int first, int /*last*/) override {
    if (first != 0) return;
    in_python(bridge_->interrupted,
              [&] { show(tables_->crew.attr("step")(take_actions(slots))[0], slots); });
  }

 private:
  static constexpr int64_t kMaxPlayers = std::numeric_limits<uint16_t>::max();

  struct Tables {
    nb::object crew;
    nb::list seeds;
    nb::object choices;
  };

  struct Player {
    bool is_to_move = false;
    int last_action = 0;
  };

  /// For each game, a list with None for the players who are not to move.
  nb::list take_actions(std::span<const EnvSlot> slots) {
    nb::list games;
    for (int first = 0; first < size(); first += players_per_game_) {
      nb::list actions;
      for (int i = first; i < first + players_per_game_; ++i) {
        const bool moves = std::exchange(players_[i].is_to_move, false);
        if (moves) players_[i].last_action = slots[i].action;
        actions.append(moves ? nb::object(tables_->choices[slots[i].action]) : nb::none());
      }
      games.append(actions);
    }
    return games;
  }

  void show(const nb::object& games, std::span<EnvSlot> slots) {
    for (EnvSlot& slot : slots) slot.stepped = slot.restarted = false;
    for (int first = 0; const nb::handle sights : games) {
      for (const nb::handle sight : sights) {
        const int index = first + nb::cast<int>(sight.attr("player"));
        naming_errors(index, [&] { show_one(sight, players_[index], slots[index]); });
      }
      first += players_per_game_;
    }
  }

  void show_one(nb::handle sight, Player& player, EnvSlot& slot) {
    const bool is_first = nb::cast<bool>(sight.attr("is_first"));
    if (is_first) {
      slot.restarted = slot.drops_game = true;
    } else {
      slot.stepped = true;
      slot.action = player.last_action;
      slot.result =
          step_result(sight.attr("reward"), sight.attr("terminated"), sight.attr("truncated"));
      // The next restart then drops it.
      slot.result.game_continues = !nb::cast<bool>(sight.attr("is_logged"));
    }
    player.is_to_move = is_first || !slot.result.episode_over();
    const nb::object observation = sight.attr("observation");
    bridge_->encode(observation);
    bridge_->write_frame(0, {sight.attr("mask"), bridge_->masks.in_observation(observation)},
                         !player.is_to_move,
                         (is_first ? slot.first_frame : slot.next_frame).frame());
  }

  int players_per_game_ = 0;
  std::vector<Player> players_;
  std::shared_ptr<Tables> tables_;
};

}  // namespace

std::unique_ptr<EnvGroup> make_game_group(std::shared_ptr<GymBridge> bridge, const Config& config) {
  return std::make_unique<GameGroup>(std::move(bridge), config);
}

}  // namespace qrush
