// Max-pooling.
// band_layers.cpp includes this once for each instruction set, so it has no guard.

#include "device/cpu/layers/band_inl.h"

HWY_BEFORE_NAMESPACE();
namespace qrush::cpu::HWY_NAMESPACE {
namespace {

// Band::saved holds, for each value, the tap that it came from.
template <int kWidth>
struct FindMaxima {
  using Floats = Row<kWidth>;

  static void run(const LayerView& layer, int y, int block) {
    const LayerLayout& layout = layer.layout;
    const BandRows output(layer.output, y);
    const Band& band = layer.output.bands[y];
    const typename Floats::Tag tag;
    const auto [first_line, end_line] = layout.lines_inside(y);
    const int32_t* window = band.windows.data();
    for (int row = 0; row < output.count; ++row, window += layout.taps()) {
      Floats largest;
      for (auto& vector : largest.vectors) vector = hn::Set(tag, -INFINITY);
      auto winners = Floats::zero();
      for (int line = first_line; line < end_line; ++line) {
        const float* below = layer.input.bands[layout.input_line(y, line)].values.data();
        for (int tap = line * layout.kernel_width; tap < (line + 1) * layout.kernel_width; ++tap) {
          if (window[tap] == kPaddingRow) continue;
          const auto values = Floats::load(below + window[tap] * output.floats + block * kBlock);
          for (int i = 0; i < Floats::kVectors; ++i) {
            // NaN wins, so that a diverged network shows in the loss.
            const auto wins =
                hn::Or(hn::Gt(values.vectors[i], largest.vectors[i]), hn::IsNaN(values.vectors[i]));
            largest.vectors[i] = hn::IfThenElse(wins, values.vectors[i], largest.vectors[i]);
            winners.vectors[i] =
                hn::IfThenElse(wins, hn::Set(tag, static_cast<float>(tap)), winners.vectors[i]);
          }
        }
      }
      largest.store(output.values(row) + block * kBlock);
      if (!band.saved.empty()) winners.store(&band.saved[row * output.floats + block * kBlock]);
    }
  }
};

class MaxPoolLayer final : public BandLayer {
 public:
  void allocate(const LayerView& layer, int /*y*/, Band& band, Arena& arena) const override {
    band.windows = arena.take<int32_t>(band.rows.size() * layer.layout.taps());
    band.saved = arena.take<float>(band.gradients.size());
  }

 private:
  void forward_band(const LayerView& layer, const ForwardPass& pass, int y) const override {
    share_windows(layer, pass.batch(), y, pass.scratch());
    const Grid& grid = layer.layout.output;
    for (int block = 0; block < grid.blocks(); ++block) {
      run_for_width<FindMaxima>(grid.block_width(block), layer, y, block);
    }
  }

  void backward_band(const LayerView& layer, const ForwardPass& /*pass*/, int y) const override {
    const LayerLayout& layout = layer.layout;
    const BandRows input(layer.input, y);
    const Piece piece;
    for_each_cover(layout, y, [&](int line, int output_y) HWY_ATTR {
      const BandRows output(layer.output, output_y);
      const Band& band = layer.output.bands[output_y];
      for (int tap = line * layout.kernel_width; tap < (line + 1) * layout.kernel_width; ++tap) {
        const auto own = hn::Set(piece, static_cast<float>(tap));
        for (int row = 0; row < output.count; ++row) {
          const float* winners = &band.saved[row * output.floats];
          const float* slopes = output.gradients(row);
          float* gradients = input.gradients(band.windows[row * layout.taps() + tap]);
          for (ptrdiff_t i = 0; i < output.floats; i += kPieceLanes) {
            const auto won = hn::IfThenElseZero(hn::Eq(hn::Load(piece, winners + i), own),
                                                hn::Load(piece, slopes + i));
            hn::Store(hn::Add(hn::Load(piece, gradients + i), won), piece, gradients + i);
          }
        }
      }
    });
  }
};

std::unique_ptr<Layer> make_layer(const op::MaxPool&) { return std::make_unique<MaxPoolLayer>(); }

}  // namespace
}  // namespace qrush::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
