#pragma once

#include <array>
#include <cstdint>
#include <memory>

namespace ale::stella {
class TIA;
}

namespace qrush::atari {

/// The TIA's five movable objects, in the order of its enable bits.
enum Movable { kPlayer0, kMissile0, kPlayer1, kMissile1, kBall, kMovableCount };

/// A stretch of one scanline over which no register changed, with all that decides its pixels.
struct Span {
  uint32_t playfield;
  /// Where the line begins in the frame buffer.
  uint16_t line_offset;
  uint8_t begin_x;
  uint8_t end_x;
  /// Each object's place and size, as an offset into ALE's table of its masks.
  std::array<uint16_t, kMovableCount> mask_offsets;
  std::array<uint8_t, 2> player_graphics;
  /// The background, the playfield and the two players.
  std::array<uint8_t, 4> colours;
  /// The TIA's enable bits, with its score and priority bits.
  uint8_t objects;
  bool playfield_mirrored;
};

/// Stands in for the TIA's drawing. It notes each span as the beam passes, and paints only when
/// somebody looks. Most frames are covered by a later one first, and are never painted.
class Picture {
 public:
  using Tia = ale::stella::TIA;

  explicit Picture(Tia& tia) : tia_(tia) {}

  /// The beam has crossed `pixels` pixels from `x` on. Latches their collisions.
  inline void record(int x, int pixels);

  /// Call before the TIA swaps its two frame buffers.
  void end_frame();
  /// Call when the TIA clears its frame buffers.
  void discard();

  /// Brings a frame buffer up to date.
  void paint_current();
  void paint_previous();

 private:
  /// Spans that follow each other without a gap.
  struct Log {
    static constexpr int kCapacity = 4096;

    int begin_offset() const { return spans[0].line_offset + spans[0].begin_x; }
    int end_offset() const { return spans[size - 1].line_offset + spans[size - 1].end_x; }
    void paint(uint8_t* frame_buffer);

    std::unique_ptr<Span[]> spans = std::make_unique_for_overwrite<Span[]>(kCapacity);
    int size = 0;
  };

  void close_open_log();
  void latch_collisions(const Span& span);

  Tia& tia_;
  /// What the beam has crossed since the current buffer was last swapped in or painted.
  Log open_;
  /// What each frame buffer is owed from before that.
  Log current_;
  Log previous_;
};

}  // namespace qrush::atari
