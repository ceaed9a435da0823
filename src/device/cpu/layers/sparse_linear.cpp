// A Linear without padding. Its kernels are in forward_inl.h and backward_inl.h.

#include "device/cpu/forward_pass.h"
#include "device/cpu/layer.h"
#include "device/cpu/sharing.h"

namespace qrush::cpu {
namespace {

class SparseLinear final : public Layer {
 public:
  void allocate(const LayerView& layer, int /*y*/, Band& band, Arena& arena) const override {
    band.taps = arena.take<Tap>(layer.layout.taps());
    for (Tap& tap : band.taps) {
      tap.products = arena.take<Product>(band.rows.size());
      tap.next_user = arena.take<uint32_t>(band.rows.size());
    }
    for (uint32_t row = 0; layer.layout.flat && row < band.rows.size(); ++row) {
      band.rows[row] = row;
      band.taps[0].products[row] = {row, row};
      band.taps[0].next_user[row] = kNoUser;
    }
  }

  void forward(const LayerView& layer, const ForwardPass& pass) const override {
    const LayerLayout& layout = layer.layout;
    const auto share = [&](int y) { share_products(layer, pass.batch(), y, pass.scratch()); };
    const auto compute = [&](int y, int block) {
      pass.kernels().forward(layer, pass.parameters(), y, block);
    };
    // A dense layer has one band, so there the threads divide its output blocks instead.
    if (layout.dense) {
      share(0);
      return pass.for_each(layer, layout.output.blocks(), [&](int block) { compute(0, block); });
    }
    pass.for_each(layer, layout.output.height, [&](int y) {
      share(y);
      for (int block = 0; block < layout.output.blocks(); ++block) compute(y, block);
    });
  }

  void backward(const LayerView& layer, const ForwardPass& pass) const override {
    const int blocks = layer.layout.input.blocks();
    pass.for_each(layer, layer.layout.input.height * blocks, [&](int task) {
      pass.kernels().input_gradient(layer, pass.parameters(), task / blocks, task % blocks,
                                    pass.scratch());
    });
  }

  uint64_t weight_gradient(const LayerView& layer, TileIndex tile, float* gradient) const override {
    return kernels_.weight_gradient(layer, tile, gradient);
  }

 private:
  const Kernels& kernels_ = best_kernels();
};

}  // namespace

std::unique_ptr<Layer> make_sparse_linear() { return std::make_unique<SparseLinear>(); }

}  // namespace qrush::cpu
