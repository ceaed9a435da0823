#pragma once

// How the state-vector tasks look. Quantities are in each task's own units.

#include <array>
#include <span>
#include <vector>

#include "draw/canvas.h"

namespace qrush {

Picture cartpole_scene(double position, double angle, double max_position);

Picture acrobot_scene(double shoulder, double elbow);

Picture mountain_car_scene(double position, double left_wall, double right_end, double flag);

/// `rewards` has each cell's.
Picture rover_scene(int cell, std::span<const double> rewards);

/// Places are in metres from the bottom left corner.
struct LanderView {
  double world_width = 0;
  /// From left to right; the pad is the two segments in the middle.
  std::vector<Point> ground{};
  std::vector<Point> hull{};
  std::array<Point, 2> feet{};
  Point centre{};
  double tilt = 0;
  /// The way that the burning engine's exhaust leaves an upright lander, or zero.
  Point exhaust{};
};

Picture lander_scene(const LanderView& view);

}  // namespace qrush
