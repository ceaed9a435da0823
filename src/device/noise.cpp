#include "device/noise.h"

#include <algorithm>
#include <cmath>

#include "base/arithmetic.h"

namespace qrush {

Noise::Noise(const Architecture& architecture) {
  constexpr size_t kOutputPadding = 64;
  for (const Operation& layer : architecture.operations) {
    const size_t inputs = layer.is_dense() ? layer.fan_in : 0;
    const size_t outputs = layer.is_dense() ? layer.output.channels : 0;
    layers_.push_back({factors_.size(), inputs, outputs});
    factors_.insert(factors_.end(), inputs + 1, 1);
    factors_.insert(factors_.end(), round_up(outputs, kOutputPadding), 0);
  }
}

void Noise::draw(Random& random) {
  const auto fill = [&](size_t first, size_t count) {
    for (float& factor : std::span(factors_).subspan(first, count)) {
      const float normal = random.normal();
      factor = std::copysign(std::sqrt(std::abs(normal)), normal);
    }
  };
  for (size_t layer = 0; layer < layers_.size(); ++layer) {
    fill(first_input(layer), layers_[layer].inputs);
    fill(first_output(layer), layers_[layer].outputs);
  }
}

Weights initial_noise_scales(const Architecture& architecture, double noise_scale) {
  Weights scales = architecture.zero_weights();
  for (const Operation& layer : architecture.operations) {
    if (!layer.is_dense()) continue;
    const auto scale =
        static_cast<float>(noise_scale / std::sqrt(static_cast<double>(layer.fan_in)));
    std::ranges::fill(scales[layer.first_tensor].values, scale);
    std::ranges::fill(scales[layer.first_tensor + 1].values, scale);
  }
  return scales;
}

}  // namespace qrush
