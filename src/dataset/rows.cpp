#include "dataset/rows.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstring>

namespace qrush {

std::vector<int64_t> frame_row_shape(const EnvSpec& spec) {
  if (spec.frame_floats() == 0) return {spec.channels, spec.height, spec.width};
  return {static_cast<int64_t>(frame_row_size(spec))};
}

void frame_to_row(const EnvSpec& spec, const uint8_t* frame, std::span<double> row) {
  std::copy_n(frame, spec.frame_pixels(), row.begin());
  const uint8_t* floats = frame + spec.floats_offset_bytes();
  for (double& number : row.subspan(spec.frame_pixels())) {
    float value = 0;
    std::memcpy(&value, floats, sizeof(value));
    floats += sizeof(value);
    number = value;
  }
}

size_t row_to_frame(const EnvSpec& spec, std::span<const double> row, uint8_t* frame) {
  size_t i = 0;
  for (const size_t pixels = spec.frame_pixels(); i < pixels; ++i) {
    if (!(row[i] >= 0 && row[i] <= 255)) return i;
    frame[i] = static_cast<uint8_t>(row[i]);
    if (frame[i] != row[i]) return i;
  }
  for (uint8_t* floats = frame + spec.floats_offset_bytes(); i < row.size(); ++i) {
    if (!(std::abs(row[i]) <= FLT_MAX)) return i;
    const auto value = static_cast<float>(row[i]);
    std::memcpy(floats, &value, sizeof(value));
    floats += sizeof(value);
  }
  return i;
}

}  // namespace qrush
