#include "device/cpu/noise.h"

#include <cmath>

namespace qrush::cpu {

Noise::Noise(const NetworkLayout& layout) {
  for (const LayerLayout& layer : layout.layers) {
    layers_.emplace_back();
    if (!layer.dense) continue;
    layers_.back() = {std::vector<float>(layer.bias_row() + 1, 1),
                      std::vector<float>(layer.output.row_floats()), layer.output.channels};
  }
}

void Noise::draw(Random& random) {
  const auto fill = [&](std::span<float> factors) {
    for (float& factor : factors) {
      const float normal = random.normal();
      factor = std::copysign(std::sqrt(std::abs(normal)), normal);
    }
  };
  for (LayerFactors& layer : layers_) {
    if (layer.inputs.empty()) continue;
    fill(std::span(layer.inputs).first(layer.inputs.size() - 1));
    fill(std::span(layer.outputs).first(layer.units));
  }
}

}  // namespace qrush::cpu
