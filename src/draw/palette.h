#pragma once

#include "draw/canvas.h"

/// The colours that the scenes and the panel beside them share.
namespace qrush::palette {

inline constexpr Colour kSky = 0x0B0E17;
inline constexpr Colour kPanel = 0x171B26;
inline constexpr Colour kGround = 0x2A3142;
inline constexpr Colour kOutline = 0x566078;
inline constexpr Colour kFaint = 0x949DB3;
inline constexpr Colour kBright = 0xECEFF5;
inline constexpr Colour kBlue = 0x5B8DE0;
inline constexpr Colour kAmber = 0xFFB84D;
inline constexpr Colour kGreen = 0x5FCF8E;
inline constexpr Colour kRed = 0xEF6A5F;

}  // namespace qrush::palette
