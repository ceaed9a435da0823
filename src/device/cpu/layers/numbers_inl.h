// The floats that come with an image.
// band_layers.cpp includes this once for each instruction set, so it has no guard.

#include "device/cpu/layers/band_inl.h"

HWY_BEFORE_NAMESPACE();
namespace qrush::cpu::HWY_NAMESPACE {
namespace {

class NumbersLayer final : public Layer {
 public:
  void allocate(const LayerView& /*layer*/, int /*y*/, Band& /*band*/,
                Arena& /*arena*/) const override {}

  void forward(const LayerView& layer, const ForwardPass& pass) const override {
    pass.load_floats(layer.output);
  }

  void backward(const LayerView& /*layer*/, const ForwardPass& /*pass*/) const override {}
};

std::unique_ptr<Layer> make_layer(const op::Numbers&) { return std::make_unique<NumbersLayer>(); }

}  // namespace
}  // namespace qrush::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
