#pragma once

// Compiled into ALE's TIA, where it runs about a thousand times a frame.

#include <ale/emucore/TIA.hxx>
#include <algorithm>

#include "env/atari/core/picture.h"

namespace qrush::atari {

/// The start of ALE's table of the masks of `object`.
inline const uint8_t* mask_table(int object) {
  using Tia = Picture::Tia;
  if (object == kBall) return reinterpret_cast<const uint8_t*>(&Tia::ourBallMaskTable);
  if (object == kPlayer0 || object == kPlayer1) {
    return reinterpret_cast<const uint8_t*>(&Tia::ourPlayerMaskTable);
  }
  return reinterpret_cast<const uint8_t*>(&Tia::ourMissleMaskTable);
}

inline uint16_t mask_offset(int object, const uint8_t* mask) {
  return reinterpret_cast<uintptr_t>(mask) - reinterpret_cast<uintptr_t>(mask_table(object));
}

inline void Picture::record(int x, int pixels) {
  constexpr int kMotionBlankPixels = 8;
  if (open_.size + 2 > Log::kCapacity) paint_current();

  Tia& tia = tia_;
  Span* span = &open_.spans[open_.size++];
  const auto line_offset = static_cast<uint16_t>(tia.myFramePointer - tia.myCurrentFrameBuffer - x);
  tia.myFramePointer += pixels;
  const auto black = [&](int end_x) {
    Span result{};
    result.line_offset = line_offset;
    result.begin_x = x;
    result.end_x = end_x;
    return result;
  };
  if ((tia.myVBLANK & 0x02) != 0) {
    *span = black(x + pixels);
    return;
  }

  uint8_t objects = tia.myEnabledObjects;
  // This mask lies outside the missiles' table.
  if (tia.myCurrentM0Mask == Tia::ourDisabledMaskTable) objects &= ~Tia::myM0Bit;
  span->playfield = tia.myPF;
  span->line_offset = line_offset;
  span->begin_x = x;
  span->end_x = x + pixels;
  span->mask_offsets[kPlayer0] = mask_offset(kPlayer0, tia.myCurrentP0Mask);
  span->mask_offsets[kMissile0] = mask_offset(kMissile0, tia.myCurrentM0Mask);
  span->mask_offsets[kPlayer1] = mask_offset(kPlayer1, tia.myCurrentP1Mask);
  span->mask_offsets[kMissile1] = mask_offset(kMissile1, tia.myCurrentM1Mask);
  span->mask_offsets[kBall] = mask_offset(kBall, tia.myCurrentBLMask);
  span->player_graphics = {tia.myCurrentGRP0, tia.myCurrentGRP1};
  for (int i = 0; i < 4; ++i) span->colours[i] = static_cast<uint8_t>(tia.myColor[i]);
  span->objects = objects | tia.myPlayfieldPriorityAndScore;
  span->playfield_mirrored = tia.myCurrentPFMask != Tia::ourPlayfieldTable[0];

  if ((Tia::ourCollisionTable[objects] & ~tia.myCollision) != 0) latch_collisions(*span);

  // Moving the objects blacks out the start of the line, where they still collide.
  if (x < kMotionBlankPixels && tia.myHMOVEBlankEnabled) {
    const int blank_end = std::min(x + pixels, kMotionBlankPixels);
    if (blank_end < x + pixels) {
      span[1] = *span;
      span[1].begin_x = blank_end;
      ++open_.size;
    }
    *span = black(blank_end);
  }
}

}  // namespace qrush::atari
