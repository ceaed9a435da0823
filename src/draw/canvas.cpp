#include "draw/canvas.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>
#include <numbers>

#define STBTT_STATIC
#define STB_TRUETYPE_IMPLEMENTATION
#if __has_include(<stb_truetype.h>)
#include <stb_truetype.h>
#else
#include <imstb_truetype.h>  // conda-forge has it under Dear ImGui's name.
#endif

namespace qrush {

/// DejaVu Sans, which the build embeds.
std::string_view font_file();

namespace {

// The rasteriser takes outlines as 16-bit numbers.
constexpr double kUnitsPerPixel = 16;
constexpr double kFarthestPixel = 2000;

const stbtt_fontinfo* font() {
  static const stbtt_fontinfo info = [] {
    stbtt_fontinfo read{};
    stbtt_InitFont(&read, reinterpret_cast<const unsigned char*>(font_file().data()), 0);
    return read;
  }();
  return &info;
}

double advance_of(std::u32string_view characters, float scale) {
  double width = 0;
  for (const char32_t character : characters) {
    int advance = 0;
    stbtt_GetCodepointHMetrics(font(), static_cast<int>(character), &advance, nullptr);
    width += static_cast<double>(advance) * scale;
  }
  return width;
}

std::array<uint8_t, 3> channels_of(Colour colour) {
  return {static_cast<uint8_t>(colour >> 16), static_cast<uint8_t>(colour >> 8),
          static_cast<uint8_t>(colour)};
}

void add_arc(std::vector<Point>& outline, Point centre, double radius, double from_angle) {
  const int sides = std::clamp(static_cast<int>(radius * 2), 3, 32);
  for (int i = 0; i <= sides; ++i) {
    const double angle = from_angle + std::numbers::pi * i / sides;
    outline.push_back({centre.x + radius * std::cos(angle), centre.y + radius * std::sin(angle)});
  }
}

}  // namespace

Canvas::Canvas(int width, int height, Colour background)
    : picture_{width, height, std::vector<uint8_t>(size_t{3} * width * height)} {
  fill({0, 0, width, height}, background);
}

Box Canvas::visible_part(const Box& box) const {
  const int left = std::max(box.left, 0);
  const int top = std::max(box.top, 0);
  const Box part{left, top, std::min(box.right(), picture_.width) - left,
                 std::min(box.bottom(), picture_.height) - top};
  return part.width > 0 && part.height > 0 ? part : Box{};
}

void Canvas::fill(const Box& box, Colour colour) {
  const Box part = visible_part(box);
  const std::array<uint8_t, 3> channels = channels_of(colour);
  for (int x = part.left; x < part.right(); ++x) std::ranges::copy(channels, pixel(x, part.top));
  for (int y = part.top + 1; y < part.bottom(); ++y) {
    std::copy_n(pixel(part.left, part.top), part.width * 3, pixel(part.left, y));
  }
}

void Canvas::blend(const Box& box, Colour colour) {
  const Box part = visible_part(box);
  const std::array<uint8_t, 3> channels = channels_of(colour);
  for (int y = part.top; y < part.bottom(); ++y) {
    for (int x = part.left; x < part.right(); ++x) {
      const int opacity = coverage_[(y - box.top) * box.width + x - box.left];
      if (opacity == 0) continue;
      uint8_t* const under = pixel(x, y);
      for (int i = 0; i < 3; ++i) under[i] += (channels[i] - under[i]) * opacity / 255;
    }
  }
}

void Canvas::polygon(const std::vector<Point>& corners, Colour colour) {
  if (corners.size() < 3) return;
  const auto units = [](double pixels) {
    return static_cast<stbtt_vertex_type>(
        std::lround(std::clamp(pixels, -kFarthestPixel, kFarthestPixel) * kUnitsPerPixel));
  };
  std::vector<stbtt_vertex> outline(corners.size());
  for (size_t i = 0; i < corners.size(); ++i) {
    outline[i].x = units(corners[i].x);
    outline[i].y = units(corners[i].y);
    outline[i].type = i == 0 ? STBTT_vmove : STBTT_vline;
  }
  const auto pixel_of = [](int place) {
    return static_cast<int>(std::floor(place / kUnitsPerPixel));
  };
  const auto [leftmost, rightmost] = std::ranges::minmax(outline, {}, &stbtt_vertex::x);
  const auto [highest, lowest] = std::ranges::minmax(outline, {}, &stbtt_vertex::y);
  Box box{pixel_of(leftmost.x), pixel_of(highest.y)};
  box.width = pixel_of(rightmost.x) + 1 - box.left;
  box.height = pixel_of(lowest.y) + 1 - box.top;

  coverage_.assign(size_t{1} * box.width * box.height, 0);
  stbtt__bitmap bitmap{box.width, box.height, box.width, coverage_.data()};
  constexpr float kScale = 1 / kUnitsPerPixel;
  stbtt_Rasterize(&bitmap, /*flatness_in_pixels=*/1, outline.data(),
                  static_cast<int>(outline.size()), kScale, kScale, 0, 0, box.left, box.top,
                  /*invert=*/0, nullptr);
  blend(box, colour);
}

void Canvas::disc(Point centre, double radius, Colour colour) {
  line({centre, centre}, 2 * radius, colour);
}

void Canvas::line(const std::vector<Point>& points, double thickness, Colour colour) {
  std::vector<Point> outline;
  for (size_t i = 1; i < points.size(); ++i) {
    const double heading = std::atan2(points[i].y - points[i - 1].y, points[i].x - points[i - 1].x);
    outline.clear();
    add_arc(outline, points[i], thickness / 2, heading - std::numbers::pi / 2);
    add_arc(outline, points[i - 1], thickness / 2, heading + std::numbers::pi / 2);
    polygon(outline, colour);
  }
}

void Canvas::text(std::string_view text, Point anchor, const TextStyle& style, double max_width) {
  const float scale = stbtt_ScaleForPixelHeight(font(), static_cast<float>(style.height_pixels));
  std::u32string characters = std::filesystem::path(text).u32string();
  while (characters.size() > 1 && advance_of(characters, scale) > max_width) {
    characters.pop_back();
    characters.back() = U'…';
  }
  double x = anchor.x - advance_of(characters, scale) * static_cast<int>(style.align) / 2;
  for (const char32_t character : characters) {
    const int glyph = stbtt_FindGlyphIndex(font(), static_cast<int>(character));
    const auto shift = static_cast<float>(x - std::floor(x));
    int left = 0, top = 0, right = 0, bottom = 0;
    stbtt_GetGlyphBitmapBoxSubpixel(font(), glyph, scale, scale, shift, 0, &left, &top, &right,
                                    &bottom);
    const Box box{static_cast<int>(std::floor(x)) + left, static_cast<int>(anchor.y) + top,
                  right - left, bottom - top};
    coverage_.assign(size_t{1} * box.width * box.height, 0);
    stbtt_MakeGlyphBitmapSubpixel(font(), coverage_.data(), box.width, box.height, box.width, scale,
                                  scale, shift, 0, glyph);
    blend(box, style.colour);
    x += advance_of({&character, 1}, scale);
  }
}

void Canvas::paste(const Picture& picture, const Box& box) {
  const Box part = visible_part(box);
  std::vector<size_t> columns(part.width);
  for (int i = 0; i < part.width; ++i) {
    columns[i] = size_t{1} * (part.left + i - box.left) * picture.width / box.width;
  }
  for (int y = part.top; y < part.bottom(); ++y) {
    const size_t row = size_t{1} * (y - box.top) * picture.height / box.height;
    const uint8_t* const source = &picture.rgb[row * picture.width * 3];
    uint8_t* target = pixel(part.left, y);
    for (const size_t column : columns) target = std::copy_n(source + column * 3, 3, target);
  }
}

}  // namespace qrush
