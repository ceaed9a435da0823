#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "qrush/picture.h"

namespace qrush {

/// 0xRRGGBB.
using Colour = uint32_t;

struct Point {
  double x = 0;
  double y = 0;
};

struct Box {
  int left = 0;
  int top = 0;
  int width = 0;
  int height = 0;

  int right() const { return left + width; }
  int bottom() const { return top + height; }
};

enum class Align { kLeft, kCentre, kRight };

struct TextStyle {
  double height_pixels;
  Colour colour;
  Align align = Align::kLeft;
};

/// Draws smooth shapes and text. Places are in pixels from the top left corner, and what falls
/// outside is left out.
class Canvas {
 public:
  Canvas(int width, int height, Colour background);

  void fill(const Box& box, Colour colour);
  void polygon(const std::vector<Point>& corners, Colour colour);
  void disc(Point centre, double radius, Colour colour);
  /// Joins the points in turn, with round ends and bends.
  void line(const std::vector<Point>& points, double thickness, Colour colour);

  /// `text` is UTF-8, and `anchor` is on its baseline. What does not fit `max_width` becomes "…".
  void text(std::string_view text, Point anchor, const TextStyle& style, double max_width = 1e9);

  /// Stretches `picture` over `box`, keeping its pixels sharp.
  void paste(const Picture& picture, const Box& box);

  Picture finish() && { return std::move(picture_); }

 private:
  Box visible_part(const Box& box) const;
  uint8_t* pixel(int x, int y) { return &picture_.rgb[(size_t{1} * y * picture_.width + x) * 3]; }
  /// Paints `box` as opaquely as `coverage_` says of each of its pixels.
  void blend(const Box& box, Colour colour);

  Picture picture_;
  std::vector<uint8_t> coverage_;
};

}  // namespace qrush
