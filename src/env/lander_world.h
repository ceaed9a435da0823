#pragma once

#include <Box2D/Box2D.h>

#include <array>

#include "base/random.h"
#include "env/scenes.h"

namespace qrush {

/// The moon's surface and the lander's three bodies, for one episode. Quantities are in SI units,
/// from the bottom left corner. Bodies are made in Gymnasium's order, which decides the order in
/// which Box2D solves their constraints.
class LanderWorld final : private b2ContactListener {
 public:
  static constexpr double kStepsPerSecond = 50;
  /// The shapes were designed on a screen of 600 by 400 pixels.
  static constexpr double kPixelsPerMetre = 30;
  static constexpr double kWidth = 600 / kPixelsPerMetre;
  static constexpr double kHeight = 400 / kPixelsPerMetre;
  static constexpr double kPadHeight = kHeight / 4;
  /// How far a leg's centre hangs below the hull's origin.
  static constexpr double kLegDrop = 18 / kPixelsPerMetre;

  /// Draws the hills, and puts the lander at the top with a shove in a random direction.
  LanderWorld(double gravity, Random& random);
  LanderWorld(const LanderWorld&) = delete;
  LanderWorld& operator=(const LanderWorld&) = delete;

  /// Box2D works in single precision.
  static b2Vec2 vector(double x, double y) {
    return {static_cast<float>(x), static_cast<float>(y)};
  }

  void step();

  b2Body& hull() { return *hull_; }
  const b2Body& hull() const { return *hull_; }
  bool hull_touched_ground() const { return hull_touched_ground_; }
  /// Leg 0 is the one on the right of the screen.
  bool leg_on_ground(int leg) const { return leg_on_ground_[leg]; }

  LanderView view() const;

 private:
  static constexpr int kSegments = 10;

  void add_ground(Random& random);
  b2Body* add_part(b2Vec2 position, double angle, const b2Shape& shape, float density,
                   float friction);
  b2Body* add_hull();
  b2Body* add_leg(int side);

  void BeginContact(b2Contact* contact) override { note_contact(*contact, true); }
  void EndContact(b2Contact* contact) override { note_contact(*contact, false); }
  void note_contact(const b2Contact& contact, bool touching);

  b2World world_;
  std::array<b2Vec2, kSegments + 1> ground_corners_{};
  b2Body* hull_ = nullptr;
  std::array<b2Body*, 2> legs_{};
  bool hull_touched_ground_ = false;
  std::array<bool, 2> leg_on_ground_{};
};

}  // namespace qrush
