// The dueling head.
// band_layers.cpp includes this once for each instruction set, so it has no guard.

#include "device/cpu/layers/band_inl.h"

HWY_BEFORE_NAMESPACE();
namespace qrush::cpu::HWY_NAMESPACE {
namespace {

class DuelingLayer final : public PositionLayer {
 public:
  explicit DuelingLayer(int actions) : actions_(actions) {}

 private:
  void forward_rows(const LayerView& layer, const float* /*parameters*/, int y) const override {
    const BandRows input(layer.input, y);
    const BandRows output(layer.output, y);
    const int outputs = layer.layout.output.channels;
    for (int row = 0; row < input.count; ++row) {
      const float* advantages = input.values(row);
      const float* value = advantages + outputs;
      float* result = output.values(row);
      for (int atom = 0, width = outputs / actions_; atom < width; ++atom) {
        const float offset = value[atom] - sum_over_actions(advantages + atom, width) / actions();
        for (int i = atom; i < outputs; i += width) result[i] = advantages[i] + offset;
      }
    }
  }

  void backward_band(const LayerView& layer, const ForwardPass& /*pass*/, int y) const override {
    const BandRows input(layer.input, y);
    const BandRows output(layer.output, y);
    const int outputs = layer.layout.output.channels;
    for (int row = 0; row < input.count; ++row) {
      const float* slopes = output.gradients(row);
      float* gradients = input.gradients(row);
      for (int atom = 0, width = outputs / actions_; atom < width; ++atom) {
        const float sum = sum_over_actions(slopes + atom, width);
        const float mean = sum / actions();
        for (int i = atom; i < outputs; i += width) gradients[i] += slopes[i] - mean;
        gradients[outputs + atom] += sum;
      }
    }
  }

  float sum_over_actions(const float* first, int width) const {
    float sum = 0;
    for (int action = 0; action < actions_; ++action) sum += first[action * width];
    return sum;
  }
  float actions() const { return static_cast<float>(actions_); }

  int actions_;
};

std::unique_ptr<Layer> make_layer(const op::Dueling& dueling) {
  return std::make_unique<DuelingLayer>(dueling.actions);
}

}  // namespace
}  // namespace qrush::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
