#include <bit>
#include <cstring>
#include <utility>
#include <vector>

#include "env/atari/core/picture_record.h"
#include "env/atari/emulator.h"

namespace qrush::atari {
namespace {

using Tia = Picture::Tia;

/// One bit for every four pixels of a line, which is the playfield's resolution.
using Cells = uint64_t;
constexpr int kCellPixels = 4;
constexpr Cells kAllCells = (Cells{1} << (kScreenWidth / kCellPixels)) - 1;

/// Sixteen pixels, as one SSE2 or NEON register.
using Block = uint8_t __attribute__((vector_size(16)));
using CellWords = uint32_t __attribute__((vector_size(16)));
constexpr int kBlockPixels = sizeof(Block);

Block load_block(const uint8_t* bytes) {
  Block block;
  std::memcpy(&block, bytes, sizeof block);
  return block;
}

Block filled(uint8_t value) { return Block{} + value; }
Block choose(Block where, Block yes, Block no) { return (where & yes) | (~where & no); }

/// For each mask of each object, the cells in which it can show. Most spans need no more.
class MaskCells {
 public:
  MaskCells()
      : players_(scan(kPlayer0, sizeof Tia::ourPlayerMaskTable)),
        missiles_(scan(kMissile0, sizeof Tia::ourMissleMaskTable)),
        ball_(scan(kBall, sizeof Tia::ourBallMaskTable)) {}

  Cells of(const Span& span, int object) const {
    if ((span.objects >> object & 1) == 0) return 0;
    const bool is_player = object == kPlayer0 || object == kPlayer1;
    const std::vector<Cells>& cells = is_player ? players_ : object == kBall ? ball_ : missiles_;
    return cells[span.mask_offsets[object] / kCellPixels];
  }

 private:
  static std::vector<Cells> scan(int object, size_t table_bytes) {
    std::vector<Cells> cells(table_bytes / kCellPixels + 1);
    for (size_t i = cells.size() - 1; i-- > 0;) {
      uint32_t cell = 0;
      std::memcpy(&cell, mask_table(object) + i * kCellPixels, sizeof cell);
      cells[i] = (cells[i + 1] << 1 | (cell != 0 ? 1 : 0)) & kAllCells;
    }
    return cells;
  }

  std::vector<Cells> players_;
  std::vector<Cells> missiles_;
  std::vector<Cells> ball_;
};

/// Built at first use, since ALE fills its tables when the first TIA is made.
const MaskCells& mask_cells() {
  static const MaskCells cells;
  return cells;
}

Cells playfield_cells(const Span& span) {
  const auto reversed = [](uint32_t byte) -> Cells { return Tia::ourPlayerReflectTable[byte]; };
  // The three registers hold 4, 8 and 8 cells; the middle one runs from right to left.
  const uint32_t first = span.playfield & 0xF;
  const uint32_t second = span.playfield >> 4 & 0xFF;
  const uint32_t third = span.playfield >> 12 & 0xFF;
  const Cells left = first | reversed(second) << 4 | third << 12;
  const Cells mirrored = reversed(third) | second << 8 | reversed(first) << 12;
  return left | (span.playfield_mirrored ? mirrored : left) << 20;
}

/// The bits of an object's mask that light a pixel.
uint8_t lit_bits(const Span& span, int object) {
  if (object == kPlayer0 || object == kPlayer1) return span.player_graphics[object / 2];
  return 0xFF;
}

/// All ones where `object` shows, in the block from `x` on.
Block object_pixels(const Span& span, int object, int x) {
  if ((span.objects >> object & 1) == 0) return Block{};
  const Block mask = load_block(mask_table(object) + span.mask_offsets[object] + x);
  return reinterpret_cast<Block>((mask & lit_bits(span, object)) != 0);
}

Block cell_pixels(Cells cells, int x) {
  const CellWords bits = CellWords{} + static_cast<uint32_t>(cells >> (x / kCellPixels));
  return reinterpret_cast<Block>((bits & CellWords{1, 2, 4, 8}) != 0);
}

/// All ones where the block from `x` on lies inside the span.
Block span_pixels(const Span& span, int x) {
  constexpr Block kLanes = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  const Block from_begin = kLanes + static_cast<uint8_t>(x - span.begin_x);
  return reinterpret_cast<Block>(from_begin < static_cast<uint8_t>(span.end_x - span.begin_x));
}

void paint_span(const Span& span, const MaskCells& cells, uint8_t* frame_buffer) {
  const Cells playfield = playfield_cells(span);
  Cells movables = 0;
#pragma GCC unroll 5
  for (int object = 0; object < kMovableCount; ++object) movables |= cells.of(span, object);
  const bool in_front = (span.objects & Tia::PriorityBit) != 0;
  // In score mode each half of the playfield counts as a player. ALE lets priority override that,
  // unless the playfield is alone.
  const bool as_players = (span.objects & Tia::ScoreBit) != 0 &&
                          (!in_front || (span.objects & (Tia::myPFBit - 1)) == 0);
  const Block background = filled(span.colours[0]);
  const Block playfield_colour = filled(span.colours[1]);

  uint8_t* line = frame_buffer + span.line_offset;
  for (int x = span.begin_x & -kBlockPixels; x < span.end_x; x += kBlockPixels) {
    Block field = cell_pixels(playfield, x);
    Block colour = choose(field, playfield_colour, background);
    if (as_players || (movables >> (x / kCellPixels) & 0xF) != 0) {
      Block first = object_pixels(span, kPlayer0, x) | object_pixels(span, kMissile0, x);
      Block second = object_pixels(span, kPlayer1, x) | object_pixels(span, kMissile1, x);
      if (as_players) (x < kScreenWidth / 2 ? first : second) |= std::exchange(field, Block{});
      field |= object_pixels(span, kBall, x);
      const Block uncovered = in_front ? ~field : ~Block{};
      colour = choose(field, playfield_colour, background);
      colour = choose(second & uncovered, filled(span.colours[3]), colour);
      colour = choose(first & uncovered, filled(span.colours[2]), colour);
    }
    colour = choose(span_pixels(span, x), colour, load_block(line + x));
    std::memcpy(line + x, &colour, sizeof colour);
  }
}

}  // namespace

void Picture::latch_collisions(const Span& span) {
  const MaskCells& cells = mask_cells();
  const Cells playfield = playfield_cells(span);
  Cells occupied = playfield;
  Cells shared = 0;
#pragma GCC unroll 5
  for (int object = 0; object < kMovableCount; ++object) {
    const Cells own = cells.of(span, object);
    shared |= occupied & own;
    occupied |= own;
  }
  shared &= kAllCells << (span.begin_x / kCellPixels);
  shared &= (Cells{1} << ((span.end_x + kCellPixels - 1) / kCellPixels)) - 1;

  while (shared != 0) {
    const int x = std::countr_zero(shared) * kCellPixels & -kBlockPixels;
    shared &= ~(Cells{0xF} << (x / kCellPixels));
    Block present = cell_pixels(playfield, x) & uint8_t{Tia::myPFBit};
#pragma GCC unroll 5
    for (int object = 0; object < kMovableCount; ++object) {
      present |= object_pixels(span, object, x) & filled(1 << object);
    }
    present &= span_pixels(span, x);
    uint16_t collisions = 0;
    for (int i = 0; i < kBlockPixels; ++i) collisions |= Tia::ourCollisionTable[present[i]];
    tia_.myCollision |= collisions;
  }
}

void Picture::Log::paint(uint8_t* frame_buffer) {
  const MaskCells& cells = mask_cells();
  for (int i = 0; i < size; ++i) paint_span(spans[i], cells, frame_buffer);
  size = 0;
}

void Picture::close_open_log() {
  if (open_.size == 0) return;
  // Below a frame that ends early, the buffer still shows an older one.
  const bool shows_through = current_.size > 0 && (current_.begin_offset() < open_.begin_offset() ||
                                                   current_.end_offset() > open_.end_offset());
  if (shows_through) current_.paint(tia_.myCurrentFrameBuffer);
  std::swap(current_, open_);
  open_.size = 0;
}

void Picture::end_frame() {
  close_open_log();
  std::swap(current_, previous_);
}

void Picture::discard() { open_.size = current_.size = previous_.size = 0; }

void Picture::paint_current() {
  close_open_log();
  current_.paint(tia_.myCurrentFrameBuffer);
}

void Picture::paint_previous() { previous_.paint(tia_.myPreviousFrameBuffer); }

}  // namespace qrush::atari
