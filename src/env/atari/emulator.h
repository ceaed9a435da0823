#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "qrush/archive.h"

namespace qrush::atari {

inline constexpr int kScreenWidth = 160;

/// The joystick's positions, numbered as in ALE.
inline constexpr std::array<std::string_view, 18> kActionNames = {
    "NOOP",     "FIRE",     "UP",          "RIGHT",      "LEFT",          "DOWN",
    "UPRIGHT",  "UPLEFT",   "DOWNRIGHT",   "DOWNLEFT",   "UPFIRE",        "RIGHTFIRE",
    "LEFTFIRE", "DOWNFIRE", "UPRIGHTFIRE", "UPLEFTFIRE", "DOWNRIGHTFIRE", "DOWNLEFTFIRE"};
inline constexpr int kNoop = 0;
inline constexpr int kFire = 1;

/// The grey level of each palette index.
using Greys = std::array<uint8_t, 256>;

/// A console with one game in it, run a frame at a time. It is deterministic.
class Emulator {
 public:
  virtual ~Emulator() = default;

  /// The joystick positions that the game responds to, in Gymnasium's order.
  virtual std::vector<int> minimal_actions() const = 0;
  /// All that ALE lets it have: every position, except in Skiing.
  virtual std::vector<int> legal_actions() const = 0;
  virtual int screen_height() const = 0;
  virtual Greys greys() const = 0;
  /// The colour of a palette index, as 0xRRGGBB.
  virtual uint32_t colour(uint8_t index) const = 0;

  virtual void start_game() = 0;

  /// Runs one frame and returns the points won in it. Does nothing once the game is over.
  virtual int run_frame(int joystick) = 0;

  virtual bool game_over() const = 0;
  virtual int lives() const = 0;

  /// Rows of palette indices, valid until the next frame. A screen costs nothing until asked for.
  virtual std::span<const uint8_t> screen() = 0;
  virtual std::span<const uint8_t> ram() const = 0;

  virtual void persist(Archive& archive) = 0;
};

/// The short name of every game, in alphabetical order.
std::span<const std::string_view> game_names();

/// The names of a game's minimal or full action set, in Gymnasium's order. Needs no ROM.
std::vector<std::string> action_names(std::string_view game, bool full_set = false);

/// A game's variation, in ALE's numbers. What is not set stays as the cartridge starts.
struct Variation {
  std::optional<int> mode{};
  std::optional<int> difficulty{};
};

/// ALE, with the ROM of `game`. Throws Error if the ROM is missing or is not the right one, and
/// UsageError if the game has no such variation.
std::unique_ptr<Emulator> load_emulator(std::string_view game, Variation variation = {});

}  // namespace qrush::atari
