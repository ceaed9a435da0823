// LayerNorm.
// band_layers.cpp includes this once for each instruction set, so it has no guard.

#include "device/cpu/layers/band_inl.h"

HWY_BEFORE_NAMESPACE();
namespace qrush::cpu::HWY_NAMESPACE {
namespace {

// Band::saved holds each row's mean and scale.
class LayerNormLayer final : public PositionLayer {
 public:
  void allocate(const LayerView& layer, int y, Band& band, Arena& arena) const override {
    PositionLayer::allocate(layer, y, band, arena);
    band.saved = arena.take<float>(2 * band.rows.size());
  }

  uint64_t weight_gradient(const LayerView& layer, TileIndex tile, float* gradient) const override {
    const int first = tile.output_block * kBlock;
    const int width = layer.layout.output.block_width(tile.output_block);
    std::fill_n(gradient, width, 0);
    for (int y = 0; y < layer.layout.output.height; ++y) {
      const BandRows input(layer.input, y);
      const BandRows output(layer.output, y);
      for (int row = 0; row < input.count; ++row) {
        const Normalizer normalized(layer.output.bands[y], row);
        for (int i = 0; i < width; i += kPieceLanes) {
          const auto sum =
              hn::MulAdd(load(output.gradients(row) + first + i),
                         normalized(input.values(row) + first + i), load(gradient + i));
          hn::Store(sum, Piece(), gradient + i);
        }
      }
    }
    return 1;
  }

 private:
  using Vector = hn::Vec<Piece>;

  struct Normalizer {
    HWY_INLINE Normalizer(const Band& band, int row)
        : mean(hn::Set(Piece(), band.saved[2 * row])),
          scale(hn::Set(Piece(), band.saved[2 * row + 1])) {}

    HWY_INLINE Vector operator()(const float* values) const {
      return hn::Mul(hn::Sub(load(values), mean), scale);
    }

    Vector mean;
    /// One over the standard deviation.
    Vector scale;
  };

  /// The weights and biases of a row's channels. Those of its padding are zero.
  class Affine {
   public:
    Affine(const LayerLayout& layout, const float* parameters)
        : first_(parameters + layout.first_float),
          last_block_(layout.output.blocks() - 1),
          last_width_(layout.output.block_width(last_block_)) {}

    HWY_INLINE Vector weights(int i) const { return load(at(i)); }
    HWY_INLINE Vector biases(int i) const {
      return load(at(i) + (i / kBlock == last_block_ ? last_width_ : kBlock));
    }

   private:
    const float* at(int i) const { return first_ + i + i / kBlock * kBlock; }

    const float* first_;
    int last_block_;
    int last_width_;
  };

  void forward_rows(const LayerView& layer, const float* parameters, int y) const override {
    const BandRows input(layer.input, y);
    const BandRows output(layer.output, y);
    const Band& band = layer.output.bands[y];
    const int channels = layer.layout.output.channels;
    const float share = 1 / static_cast<float>(channels);
    for (int row = 0; row < input.count; ++row) {
      const float* values = input.values(row);
      Vector sum = hn::Zero(Piece());
      for (int i = 0; i < channels; i += kPieceLanes) sum = hn::Add(sum, load(values + i));
      const float mean = share * total(sum);
      Vector squares = hn::Zero(Piece());
      for (int i = 0; i < channels; i += kPieceLanes) {
        const Vector centred =
            first(channels - i, hn::Sub(load(values + i), hn::Set(Piece(), mean)));
        squares = hn::MulAdd(centred, centred, squares);
      }
      band.saved[2 * row] = mean;
      band.saved[2 * row + 1] = 1 / std::sqrt(share * total(squares) + op::LayerNorm::kEpsilon);
    }
    const Affine affine(layer.layout, parameters);
    for (int row = 0; row < input.count; ++row) {
      const Normalizer normalized(band, row);
      for (int i = 0; i < channels; i += kPieceLanes) {
        hn::Store(
            hn::MulAdd(normalized(input.values(row) + i), affine.weights(i), affine.biases(i)),
            Piece(), output.values(row) + i);
      }
    }
  }

  void backward_band(const LayerView& layer, const ForwardPass& pass, int y) const override {
    const BandRows input(layer.input, y);
    const BandRows output(layer.output, y);
    const Affine affine(layer.layout, pass.parameters());
    const int channels = layer.layout.output.channels;
    const float share = 1 / static_cast<float>(channels);
    for (int row = 0; row < input.count; ++row) {
      const Normalizer normalized(layer.output.bands[y], row);
      const float* values = input.values(row);
      const float* slopes = output.gradients(row);
      // What all channels share, and what follows their normalised values, changes no output.
      Vector common = hn::Zero(Piece());
      Vector along = hn::Zero(Piece());
      for (int i = 0; i < channels; i += kPieceLanes) {
        const Vector slope = hn::Mul(load(slopes + i), affine.weights(i));
        common = hn::Add(common, slope);
        along = hn::MulAdd(slope, normalized(values + i), along);
      }
      common = hn::Set(Piece(), share * total(common));
      along = hn::Set(Piece(), share * total(along));
      float* gradients = input.gradients(row);
      for (int i = 0; i < channels; i += kPieceLanes) {
        const Vector slope = hn::Sub(hn::Mul(load(slopes + i), affine.weights(i)), common);
        const Vector rest =
            first(channels - i, hn::NegMulAdd(normalized(values + i), along, slope));
        hn::Store(hn::MulAdd(rest, normalized.scale, load(gradients + i)), Piece(), gradients + i);
      }
    }
  }

  static HWY_INLINE Vector load(const float* from) { return hn::Load(Piece(), from); }
  static HWY_INLINE float total(Vector parts) {
    return hn::GetLane(hn::SumOfLanes(Piece(), parts));
  }
  static HWY_INLINE Vector first(size_t count, Vector values) {
    return count >= kPieceLanes ? values : hn::IfThenElseZero(hn::FirstN(Piece(), count), values);
  }
};

std::unique_ptr<Layer> make_layer(const op::LayerNorm&) {
  return std::make_unique<LayerNormLayer>();
}

}  // namespace
}  // namespace qrush::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
