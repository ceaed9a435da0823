#include "device/cpu/layer.h"

#include "device/cpu/forward_pass.h"

namespace qrush::cpu {

void BandLayer::forward(const LayerView& layer, const ForwardPass& pass) const {
  pass.for_each(layer, layer.layout.output.height, [&](int y) {
    forward_band(layer, pass, y);
    if (layer.layout.relu) pass.kernels().rectify(layer.layout.output, layer.output.bands[y]);
  });
}

void BandLayer::backward(const LayerView& layer, const ForwardPass& pass) const {
  const LayerLayout& layout = layer.layout;
  const std::array inputs{&layer.input, &layer.second};
  pass.for_each(layer, layout.input.height, [&](int y) {
    for (size_t i = 0; i < layout.inputs.size(); ++i) {
      if (layout.adds_to_gradient[i]) continue;
      const Band& band = inputs[i]->bands[y];
      std::fill_n(band.gradients.data(), band.row_count * inputs[i]->grid.row_floats(), 0);
    }
    backward_band(layer, pass, y);
    for (size_t i = 0; i < layout.inputs.size(); ++i) {
      if (inputs[i]->rectified) pass.kernels().gate(inputs[i]->grid, inputs[i]->bands[y]);
    }
  });
}

}  // namespace qrush::cpu
