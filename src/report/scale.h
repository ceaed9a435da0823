#pragma once

#include <span>
#include <string>
#include <vector>

namespace qrush {

/// An axis of a picture: where values lie between two pixels, and its round ticks.
class Scale {
 public:
  struct Tick {
    double pixel;
    std::string text;
  };

  /// It spans all `values` but NaN. For `logarithmic` they are positive.
  Scale(std::span<const double> values, double first_pixel, double last_pixel,
        bool logarithmic = false);

  double pixel(double value) const { return pixel_of_place(place_of(value)); }
  std::vector<Tick> ticks() const;

 private:
  double place_of(double value) const;
  double pixel_of_place(double place) const;

  double first_pixel_;
  double last_pixel_;
  bool logarithmic_;
  /// Places: values, or their logarithms.
  double low_ = 0;
  double high_ = 1;
};

}  // namespace qrush
