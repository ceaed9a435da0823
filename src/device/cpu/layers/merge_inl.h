// The layers of two inputs. Their outputs are equal where both inputs are.
// band_layers.cpp includes this once for each instruction set, so it has no guard.

#include "device/cpu/layers/band_inl.h"

HWY_BEFORE_NAMESPACE();
namespace qrush::cpu::HWY_NAMESPACE {
namespace {

class MergeLayer final : public BandLayer {
 public:
  explicit MergeLayer(bool joins) : joins_(joins) {}

  void allocate(const LayerView& /*layer*/, int /*y*/, Band& band, Arena& arena) const override {
    band.windows = arena.take<int32_t>(2 * band.rows.size());
  }

 private:
  void forward_band(const LayerView& layer, const ForwardPass& pass, int y) const override {
    share_pairs(layer, pass.batch(), y, pass.scratch());
    const BandRows first(layer.input, y);
    const BandRows second(layer.second, y);
    const BandRows output(layer.output, y);
    const int32_t* pair = layer.output.bands[y].windows.data();
    for (int row = 0; row < output.count; ++row, pair += 2) {
      const float* a = first.values(pair[0]);
      const float* b = second.values(pair[1]);
      if (joins_) {
        std::copy_n(b, layer.second.grid.channels,
                    std::copy_n(a, layer.input.grid.channels, output.values(row)));
      } else {
        add(a, b, output.floats, output.values(row));
      }
    }
  }

  void backward_band(const LayerView& layer, const ForwardPass& /*pass*/, int y) const override {
    const BandRows first(layer.input, y);
    const BandRows second(layer.second, y);
    const BandRows output(layer.output, y);
    const int32_t* pair = layer.output.bands[y].windows.data();
    for (int row = 0; row < output.count; ++row, pair += 2) {
      const float* slopes = output.gradients(row);
      float* a = first.gradients(pair[0]);
      float* b = second.gradients(pair[1]);
      if (joins_) {
        for (int i = 0; i < layer.input.grid.channels; ++i) a[i] += *slopes++;
        for (int i = 0; i < layer.second.grid.channels; ++i) b[i] += *slopes++;
      } else {
        add(a, slopes, output.floats, a);
        add(b, slopes, output.floats, b);
      }
    }
  }

  static HWY_INLINE void add(const float* a, const float* b, size_t floats, float* sum) {
    const Piece piece;
    for (size_t i = 0; i < floats; i += kPieceLanes) {
      hn::Store(hn::Add(hn::Load(piece, a + i), hn::Load(piece, b + i)), piece, sum + i);
    }
  }

  bool joins_;
};

std::unique_ptr<Layer> make_layer(const op::Add&) { return std::make_unique<MergeLayer>(false); }
std::unique_ptr<Layer> make_layer(const op::Join&) { return std::make_unique<MergeLayer>(true); }

}  // namespace
}  // namespace qrush::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
