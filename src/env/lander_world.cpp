#include "env/lander_world.h"

#include <algorithm>

namespace qrush {
namespace {

constexpr double kLegHalfLengthPixels = 8;

b2Vec2 from_pixels(double x, double y) {
  return LanderWorld::vector(x / LanderWorld::kPixelsPerMetre, y / LanderWorld::kPixelsPerMetre);
}

}  // namespace

LanderWorld::LanderWorld(double gravity, Random& random) : world_(vector(0, gravity)) {
  world_.SetContactListener(this);
  add_ground(random);
  hull_ = add_hull();
  legs_ = {add_leg(-1), add_leg(1)};

  constexpr double kMaxShove = 1000;
  const double shove_x = random.uniform(-kMaxShove, kMaxShove);
  const double shove_y = random.uniform(-kMaxShove, kMaxShove);
  hull_->ApplyForceToCenter(vector(shove_x, shove_y), true);
}

void LanderWorld::step() {
  constexpr int kVelocityIterations = 180;
  constexpr int kPositionIterations = 60;
  world_.Step(static_cast<float>(1 / kStepsPerSecond), kVelocityIterations, kPositionIterations);
}

LanderView LanderWorld::view() const {
  const auto point = [](b2Vec2 place) { return Point{place.x, place.y}; };
  LanderView view{
      .world_width = kWidth, .centre = point(hull_->GetPosition()), .tilt = hull_->GetAngle()};
  for (const b2Vec2 corner : ground_corners_) view.ground.push_back(point(corner));
  const auto& shape = static_cast<const b2PolygonShape&>(*hull_->GetFixtureList()->GetShape());
  for (int i = 0; i < shape.GetVertexCount(); ++i) {
    view.hull.push_back(point(hull_->GetWorldPoint(shape.GetVertex(i))));
  }
  for (size_t leg = 0; leg < legs_.size(); ++leg) {
    view.feet[leg] = point(legs_[leg]->GetWorldPoint(from_pixels(0, -kLegHalfLengthPixels)));
  }
  return view;
}

void LanderWorld::add_ground(Random& random) {
  // Heights are drawn on a ring, one more than there are corners, and smoothed over three
  // neighbours. Five equal ones in the middle leave a level pad of two segments.
  constexpr int kRing = kSegments + 2;
  std::array<double, kRing> heights{};
  for (double& height : heights) height = random.uniform(0, kHeight / 2);
  std::fill_n(&heights[kSegments / 2 - 2], 5, kPadHeight);
  for (int i = 0; i <= kSegments; ++i) {
    const double sum = heights[(i + kRing - 1) % kRing] + heights[i] + heights[i + 1];
    ground_corners_[i] = vector(kWidth / kSegments * i, 0.33 * sum);
  }

  const b2BodyDef fixed;
  b2Body* ground = world_.CreateBody(&fixed);
  b2EdgeShape edge;
  b2FixtureDef surface;
  surface.shape = &edge;
  edge.Set(vector(0, 0), vector(kWidth, 0));
  ground->CreateFixture(&surface);
  surface.friction = 0.1F;
  for (int i = 0; i < kSegments; ++i) {
    edge.Set(ground_corners_[i], ground_corners_[i + 1]);
    ground->CreateFixture(&surface);
  }
}

b2Body* LanderWorld::add_part(b2Vec2 position, double angle, const b2Shape& shape, float density,
                              float friction) {
  b2BodyDef placement;
  placement.type = b2_dynamicBody;
  placement.position = position;
  placement.angle = static_cast<float>(angle);
  b2FixtureDef material;
  material.shape = &shape;
  material.density = density;
  material.friction = friction;
  material.filter.groupIndex = -1;  // Parts of one negative group pass through each other.
  b2Body* part = world_.CreateBody(&placement);
  part->CreateFixture(&material);
  return part;
}

b2Body* LanderWorld::add_hull() {
  const std::array corners = {from_pixels(-14, 17), from_pixels(-17, 0), from_pixels(-17, -10),
                              from_pixels(17, -10), from_pixels(17, 0),  from_pixels(14, 17)};
  b2PolygonShape shape;
  shape.Set(corners.data(), corners.size());
  return add_part(vector(kWidth / 2, kHeight), 0, shape, /*density=*/5, /*friction=*/0.1F);
}

b2Body* LanderWorld::add_leg(int side) {
  const double to_hull = side * 20 / kPixelsPerMetre;
  const b2Vec2 half_size = from_pixels(2, kLegHalfLengthPixels);
  b2PolygonShape shape;
  shape.SetAsBox(half_size.x, half_size.y);
  b2Body* leg = add_part(vector(kWidth / 2 - to_hull, kHeight), side * 0.05, shape, /*density=*/1,
                         /*friction=*/0.2F);

  // The hinge's motor is the suspension: it presses the leg down against one limit.
  constexpr float kExtendedAngle = 0.4F;
  constexpr float kCompressedAngle = 0.9F;
  b2RevoluteJointDef hinge;
  hinge.bodyA = hull_;
  hinge.bodyB = leg;
  hinge.localAnchorB = vector(to_hull, kLegDrop);
  hinge.referenceAngle = leg->GetAngle();
  hinge.enableMotor = true;
  hinge.maxMotorTorque = 40;
  hinge.motorSpeed = 0.3F * static_cast<float>(side);
  hinge.enableLimit = true;
  hinge.lowerAngle = side < 0 ? kExtendedAngle : -kCompressedAngle;
  hinge.upperAngle = side < 0 ? kCompressedAngle : -kExtendedAngle;
  world_.CreateJoint(&hinge);
  return leg;
}

// As in Gymnasium, a leg that leaves one segment counts as airborne even if it touches another.
void LanderWorld::note_contact(const b2Contact& contact, bool touching) {
  for (const b2Fixture* fixture : {contact.GetFixtureA(), contact.GetFixtureB()}) {
    const b2Body* body = fixture->GetBody();
    if (body == hull_ && touching) hull_touched_ground_ = true;
    for (size_t leg = 0; leg < legs_.size(); ++leg) {
      if (body == legs_[leg]) leg_on_ground_[leg] = touching;
    }
  }
}

}  // namespace qrush
