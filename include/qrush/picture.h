#pragma once

#include <cstdint>
#include <vector>

namespace qrush {

struct Picture {
  int width = 0;
  int height = 0;
  /// As [row from the top][column][red, green, blue].
  std::vector<uint8_t> rgb{};
};

/// An Env that also derives from this is drawn by `play`. Training never calls it.
class Drawable {
 public:
  virtual ~Drawable() = default;

  /// The present state, as a person would want to see it, or an empty picture if there is none.
  /// Drawing must not change the steps that follow.
  virtual Picture draw() = 0;

  /// The same as `action` is about to be taken, for a scene that shows it, as a flame does.
  virtual Picture draw_taking(int /*action*/) { return draw(); }

  /// The pace at which the environment looks natural.
  virtual double steps_per_second() const { return 30; }
};

}  // namespace qrush
