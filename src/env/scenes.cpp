#include "env/scenes.h"

#include <algorithm>
#include <cmath>

#include "base/random.h"
#include "base/text.h"
#include "draw/palette.h"

namespace qrush {
namespace {

using namespace palette;

constexpr int kSceneWidth = 630;
constexpr int kSceneHeight = 420;

/// Turns places whose y is upward, around `origin` and turned anticlockwise, into pixels.
struct Viewpoint {
  Point origin;
  double pixels_per_unit = 1;
  double angle = 0;

  Point operator()(double x, double y) const {
    return {origin.x + pixels_per_unit * (x * std::cos(angle) - y * std::sin(angle)),
            origin.y - pixels_per_unit * (x * std::sin(angle) + y * std::cos(angle))};
  }
  std::vector<Point> operator()(std::vector<Point> places) const {
    for (Point& place : places) place = (*this)(place.x, place.y);
    return places;
  }
};

Canvas starry_sky() {
  constexpr int kStars = 70;
  Canvas canvas(kSceneWidth, kSceneHeight, kSky);
  Random random(0);
  for (int star = 0; star < kStars; ++star) {
    const Point place{random.uniform(0, kSceneWidth), random.uniform(0, kSceneHeight)};
    canvas.disc(place, random.uniform(0.6, 1.3), star % 3 == 0 ? kFaint : kOutline);
  }
  return canvas;
}

void draw_ground(Canvas& canvas, const std::vector<Point>& surface) {
  std::vector<Point> outline = surface;
  outline.push_back({surface.back().x, kSceneHeight});
  outline.push_back({surface.front().x, kSceneHeight});
  canvas.polygon(outline, kGround);
  canvas.line(surface, 2, kOutline);
}

void draw_flag(Canvas& canvas, Point foot) {
  const Viewpoint at{foot};
  canvas.line(at({{0, 0}, {0, 44}}), 2, kBright);
  canvas.polygon(at({{1, 44}, {22, 36}, {1, 28}}), kGreen);
}

/// A body on two wheels, which stands on the origin and is 64 units long.
void draw_vehicle(Canvas& canvas, const Viewpoint& at) {
  canvas.line(at({{-20, 19}, {20, 19}}), 24 * at.pixels_per_unit, kBlue);
  for (const double axle : {-18, 18}) {
    canvas.disc(at(axle, 8), 8 * at.pixels_per_unit, kBright);
    canvas.disc(at(axle, 8), 3.5 * at.pixels_per_unit, kGround);
  }
}

}  // namespace

Picture cartpole_scene(double position, double angle, double max_position) {
  constexpr double kTrackY = 310;
  Canvas canvas(kSceneWidth, kSceneHeight, kSky);
  const Viewpoint track{{kSceneWidth / 2.0, kTrackY}, (kSceneWidth / 2.0 - 40) / max_position};
  draw_ground(canvas, {{0, kTrackY}, {kSceneWidth, kTrackY}});
  for (int metre = -static_cast<int>(max_position); metre <= max_position; ++metre) {
    canvas.line(track({{1.0 * metre, 0}, {1.0 * metre, -0.08}}), 2, kOutline);
    canvas.text(formatted("{} m", metre), track(metre, -0.25), {14, kFaint, Align::kCentre});
  }
  for (const double limit : {-max_position, max_position}) {
    canvas.line(track({{limit, -0.12}, {limit, 0.12}}), 4, kRed);
  }
  const Viewpoint cart{track(position, 0), 1.2};
  draw_vehicle(canvas, cart);
  const Viewpoint pole{cart(0, 28), track.pixels_per_unit, -angle};
  canvas.line(pole({{0, 0}, {0, 1.3}}), 11, kAmber);
  canvas.disc(pole(0, 0), 3, kSky);
  return std::move(canvas).finish();
}

Picture acrobot_scene(double shoulder, double elbow) {
  constexpr double kLinkPixels = 95;
  Canvas canvas(kSceneWidth, kSceneHeight, kSky);
  const Viewpoint room{{kSceneWidth / 2.0, kSceneHeight / 2.0}, kLinkPixels};
  canvas.line(room({{-2.9, 1}, {2.9, 1}}), 2, kGreen);
  canvas.text("goal", room(-2.9, 1.1), {15, kGreen});
  canvas.disc(room.origin, 18, kGround);
  const Viewpoint upper{room.origin, kLinkPixels, shoulder};
  const Viewpoint lower{upper(0, -1), kLinkPixels, shoulder + elbow};
  canvas.line(upper({{0, 0}, {0, -1}}), 18, kBlue);
  canvas.line(lower({{0, 0}, {0, -1}}), 18, kAmber);
  for (const Point joint : {upper.origin, lower.origin}) canvas.disc(joint, 4, kSky);
  return std::move(canvas).finish();
}

Picture mountain_car_scene(double position, double left_wall, double right_end, double flag) {
  constexpr int kRoadPieces = 90;
  constexpr double kHillHeight = 0.38;
  const auto height = [](double x) { return kHillHeight * std::sin(3 * x); };
  const double scale = kSceneWidth / (right_end - left_wall);
  const Viewpoint land{{-left_wall * scale, 235}, scale};

  Canvas canvas(kSceneWidth, kSceneHeight, kSky);
  std::vector<Point> road;
  for (int i = 0; i <= kRoadPieces; ++i) {
    const double x = std::lerp(left_wall, right_end, 1.0 * i / kRoadPieces);
    road.push_back(land(x, height(x)));
  }
  draw_ground(canvas, road);
  draw_flag(canvas, land(flag, height(flag)));
  const Viewpoint car{land(position, height(position)), 0.75,
                      std::atan(3 * kHillHeight * std::cos(3 * position))};
  canvas.polygon(car({{-18, 30}, {-11, 44}, {8, 44}, {18, 30}}), kAmber);
  draw_vehicle(canvas, car);
  return std::move(canvas).finish();
}

Picture rover_scene(int cell, std::span<const double> rewards) {
  constexpr int kMostCellsShown = 10;
  constexpr int kSurfaceY = 270;
  constexpr int kMargin = 24;
  const int cells = static_cast<int>(rewards.size());
  const int shown = std::min(cells, kMostCellsShown);
  const int first = std::clamp(cell - shown / 2, 0, cells - shown);
  const int cell_width = (kSceneWidth - 2 * kMargin) / shown;

  Canvas canvas = starry_sky();
  draw_ground(canvas, {{0, kSurfaceY}, {kSceneWidth, kSurfaceY}});
  for (int i = first; i < first + shown; ++i) {
    const Box tile{kMargin + (i - first) * cell_width + 3, kSurfaceY + 12, cell_width - 6, 56};
    const double middle = tile.left + tile.width / 2.0;
    const bool is_end = i == 0 || i == cells - 1;
    canvas.fill(tile, i == cell ? kOutline : kPanel);
    canvas.text(formatted("{:g}", rewards[i]), {middle, tile.top + 36.0},
                {24, is_end ? kGreen : kFaint, Align::kCentre}, tile.width);
    canvas.text(formatted("cell {}", i + 1), {middle, tile.bottom() + 22.0},
                {14, kFaint, Align::kCentre}, cell_width);
    if (is_end) draw_flag(canvas, {i == 0 ? tile.left : tile.right() - 2.0, kSurfaceY});
    if (i != cell) continue;
    const Viewpoint rover{{middle, kSurfaceY}, std::min(1.2, cell_width / 80.0)};
    canvas.line(rover({{10, 28}, {10, 54}}), 3, kBright);
    canvas.line(rover({{5, 56}, {17, 56}}), 10 * rover.pixels_per_unit, kAmber);
    draw_vehicle(canvas, rover);
  }
  return std::move(canvas).finish();
}

Picture lander_scene(const LanderView& view) {
  const Viewpoint moon{{0, kSceneHeight}, kSceneWidth / view.world_width};
  Canvas canvas = starry_sky();
  const std::vector<Point> ground = moon(view.ground);
  draw_ground(canvas, ground);
  const size_t middle = ground.size() / 2;
  for (const size_t end : {middle - 1, middle + 1}) draw_flag(canvas, ground[end]);

  const Viewpoint lander{moon(view.centre.x, view.centre.y), moon.pixels_per_unit, view.tilt};
  if (const auto [x, y] = view.exhaust; x != 0 || y != 0) {
    const bool main = x == 0;
    const Viewpoint nozzle{main ? lander(0, -0.33) : lander(0.5 * x, 0.3),
                           moon.pixels_per_unit * (main ? 1 : 0.55), view.tilt + std::atan2(y, x)};
    canvas.polygon(nozzle({{0, 0.14}, {0.3, 0.26}, {1.2, 0}, {0.3, -0.26}, {0, -0.14}}), kRed);
    canvas.polygon(nozzle({{0, 0.08}, {0.25, 0.14}, {0.75, 0}, {0.25, -0.14}, {0, -0.08}}), kAmber);
  }
  for (const Point foot : view.feet) {
    canvas.line({lander.origin, moon(foot.x, foot.y + 0.05)}, 3.5, kFaint);
  }
  canvas.polygon(moon(view.hull), kBright);
  canvas.disc(lander(0, 0.2), 6.5, kBlue);
  return std::move(canvas).finish();
}

}  // namespace qrush
