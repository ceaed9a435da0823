#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "env/atari/emulator.h"

namespace qrush::atari {

inline constexpr int kFrameSide = 84;

/// Turns screens into an 84x84 grey frame: the brighter of two screens at each pixel, cropped,
/// then averaged by area. Only rows that changed since the last frame are worked on.
class FrameShrinker {
 public:
  /// Keeps `rows` rows of each screen from `first_row` on; at most 256.
  FrameShrinker(const Greys& greys, int first_row, int rows);

  /// Replaces one of the two screens. Both are black at first.
  void set_screen(int which, std::span<const uint8_t> screen);

  /// The frame that the two screens give.
  void write_frame(std::span<uint8_t> frame);

 private:
  using Row = std::array<uint8_t, kScreenWidth>;
  struct Screen {
    std::vector<Row> indices;
    std::vector<Row> grey;
  };

  void shrink_row(int frame_row);

  Greys greys_;
  int first_row_;
  int rows_;
  std::array<Screen, 2> screens_;
  std::array<bool, kFrameSide> outdated_{};
  std::array<uint8_t, kFrameSide * kFrameSide> frame_{};
};

}  // namespace qrush::atari
