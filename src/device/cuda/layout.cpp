#include "device/cuda/layout.h"

#include "base/arithmetic.h"

namespace qrush::cuda {
namespace {

// cuBLAS's fastest kernels load 16 bytes at a time, from matrices that begin on 256.
constexpr int kColumnMultiple = 4;
constexpr size_t kLayerAlignmentFloats = 64;

// Calls `visit(value in a tensor, index among the packed floats)` for each parameter.
template <class WeightsType, class Visit>
void for_each_placed(const Layout& layout, WeightsType& weights, const Visit& visit) {
  for (size_t i = 0; i < layout.layers.size(); ++i) {
    const Operation& operation = layout.architecture.operations[i];
    if (!operation.has_parameters()) continue;
    const Geometry& layer = layout.layers[i];
    for (size_t unit = 0; unit < static_cast<size_t>(layer.output.channels); ++unit) {
      const size_t first = layout.first_floats[i] + unit * layer.columns;
      for (int k = 0; k < layer.fan_in; ++k) {
        const int column = k % layer.taps() * layer.input.channels + k / layer.taps();
        visit(weights[operation.first_tensor].values[unit * layer.fan_in + k], first + column);
      }
      visit(weights[operation.first_tensor + 1].values[unit], first + layer.fan_in);
    }
  }
}

}  // namespace

Layout::Layout(const Architecture& source) : architecture(source) {
  for (const Operation& operation : architecture.operations) {
    const auto fan_in = static_cast<int>(operation.fan_in);
    const int columns = operation.has_parameters() ? round_up(fan_in + 1, kColumnMultiple) : 0;
    layers.push_back({operation.input, operation.output, operation.window, fan_in, columns});
    first_floats.push_back(float_count);
    float_count += static_cast<size_t>(operation.output.channels) * columns;
    float_count = round_up(float_count, kLayerAlignmentFloats);
  }
}

std::vector<float> Layout::pack(const Weights& weights) const {
  Weights ordered = architecture.zero_weights();  // A file may list its tensors in any order.
  for (Tensor& tensor : ordered) tensor = find_tensor(weights, tensor.name);
  std::vector<float> packed(float_count);
  for_each_placed(*this, ordered, [&](float value, size_t index) { packed[index] = value; });
  return packed;
}

Weights Layout::unpack(std::span<const float> packed) const {
  Weights weights = architecture.zero_weights();
  for_each_placed(*this, weights, [&](float& value, size_t index) { value = packed[index]; });
  return weights;
}

}  // namespace qrush::cuda
