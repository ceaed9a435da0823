#pragma once

// A shortcut through Box2D's velocity solver for a lander in flight, with the same result to the
// bit. cmake/Box2D.cmake makes b2Island::Solve call it.

#include <Box2D/Dynamics/Joints/b2RevoluteJoint.h>
#include <Box2D/Dynamics/b2TimeStep.h>

#include <array>
#include <bit>
#include <cstdint>

namespace qrush {

/// Solves the lander's hinges while nothing touches the ground. Within a few dozen of the 180
/// iterations the velocities usually settle into a short cycle of rounding errors. From then on
/// only each hinge's total linear impulse changes, by amounts already seen, and no iteration reads
/// that total: so whole cycles are skipped, and just their additions are repeated.
class HingeSolver {
 public:
  static constexpr int kBodies = 3;
  static constexpr int kHinges = 2;

  HingeSolver(b2Joint** joints, const b2SolverData& data)
      : hinges_{static_cast<b2RevoluteJoint*>(joints[0]), static_cast<b2RevoluteJoint*>(joints[1])},
        data_(data) {}

  void solve() {
    constexpr int kLongestCycle = 8;
    std::array<Impulses, kLongestCycle> since_mark;
    Inputs mark = inputs();
    int length = 0;
    for (int left = data_.step.velocityIterations; left > 0;) {
      since_mark[length++] = iterate();
      --left;
      if (inputs() == mark) {
        for (; left >= length; left -= length) {
          for (int i = 0; i < length; ++i) accumulate(since_mark[i]);
        }
        length = 0;
      } else if (length == kLongestCycle) {
        mark = inputs();
        length = 0;
      }
    }
    for (int i = 0; i < kHinges; ++i) set_linear_impulse(i, totals_[i]);
  }

 private:
  /// Names the joint's protected members.
  struct Hinge : b2RevoluteJoint {
    static constexpr auto kImpulse = &Hinge::m_impulse;
    static constexpr auto kMotorImpulse = &Hinge::m_motorImpulse;
    static constexpr auto kSolve = &Hinge::SolveVelocityConstraints;
  };
  using Impulses = std::array<b2Vec2, kHinges>;
  /// The bits of all that an iteration both reads and changes.
  using Inputs = std::array<uint32_t, 3 * kBodies + 2 * kHinges>;

  Inputs inputs() const {
    Inputs bits;
    size_t count = 0;
    const auto add = [&](auto... values) {
      ((bits[count++] = std::bit_cast<uint32_t>(values)), ...);
    };
    for (int i = 0; i < kBodies; ++i) {
      add(data_.velocities[i].v.x, data_.velocities[i].v.y, data_.velocities[i].w);
    }
    for (const b2RevoluteJoint* hinge : hinges_) {
      add((hinge->*Hinge::kImpulse).z, hinge->*Hinge::kMotorImpulse);
    }
    return bits;
  }

  /// One of Box2D's iterations. Returns what it added to each hinge's linear impulse.
  Impulses iterate() {
    Impulses added;
    for (int i = 0; i < kHinges; ++i) {
      set_linear_impulse(i, {-0.0F, -0.0F});  // Adding to -0 changes no bit, not even a zero's.
      (hinges_[i]->*Hinge::kSolve)(data_);
      added[i] = linear_impulse(i);
    }
    accumulate(added);
    return added;
  }

  void accumulate(const Impulses& added) {
    for (int i = 0; i < kHinges; ++i) totals_[i] += added[i];
  }

  b2Vec2 linear_impulse(int hinge) const {
    const b2Vec3& impulse = hinges_[hinge]->*Hinge::kImpulse;
    return {impulse.x, impulse.y};
  }

  void set_linear_impulse(int hinge, b2Vec2 linear) {
    b2Vec3& impulse = hinges_[hinge]->*Hinge::kImpulse;
    impulse.Set(linear.x, linear.y, impulse.z);
  }

  std::array<b2RevoluteJoint*, kHinges> hinges_;
  const b2SolverData& data_;
  Impulses totals_ = {linear_impulse(0), linear_impulse(1)};
};

}  // namespace qrush
