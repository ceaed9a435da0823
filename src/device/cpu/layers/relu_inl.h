// A ReLU that no layer below has taken over.
// band_layers.cpp includes this once for each instruction set, so it has no guard.

#include "device/cpu/layers/band_inl.h"

HWY_BEFORE_NAMESPACE();
namespace qrush::cpu::HWY_NAMESPACE {
namespace {

// It only copies: BandLayer rectifies, and the layers above leave no gradient where it was shut.
class ReluLayer final : public PositionLayer {
  void forward_rows(const LayerView& layer, const float* /*parameters*/, int y) const override {
    const BandRows input(layer.input, y);
    std::copy_n(input.values(0), input.count * input.floats, BandRows(layer.output, y).values(0));
  }

  void backward_band(const LayerView& layer, const ForwardPass& /*pass*/, int y) const override {
    const BandRows input(layer.input, y);
    float* HWY_RESTRICT gradients = input.gradients(0);
    const float* slopes = BandRows(layer.output, y).gradients(0);
    for (ptrdiff_t i = 0; i < input.count * input.floats; ++i) gradients[i] += slopes[i];
  }
};

std::unique_ptr<Layer> make_layer(const op::Relu&) { return std::make_unique<ReluLayer>(); }

}  // namespace
}  // namespace qrush::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
