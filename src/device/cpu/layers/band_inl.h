// What the band layers share. Highway's form of include guard lets it in once per instruction set.
#if defined(QRUSH_DEVICE_CPU_LAYERS_BAND_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef QRUSH_DEVICE_CPU_LAYERS_BAND_INL_H
#undef QRUSH_DEVICE_CPU_LAYERS_BAND_INL_H
#else
#define QRUSH_DEVICE_CPU_LAYERS_BAND_INL_H
#endif

#include "device/cpu/forward_pass.h"
#include "device/cpu/layer.h"
#include "device/cpu/row_inl.h"
#include "device/cpu/sharing.h"

HWY_BEFORE_NAMESPACE();
namespace qrush::cpu::HWY_NAMESPACE {

/// Every row is a whole number of these.
using Piece = hn::CappedTag<float, 8>;
constexpr size_t kPieceLanes = hn::MaxLanes(Piece());

/// Whole rows of one band. Row kPaddingRow is zeros, and its gradient is never read.
class BandRows {
 public:
  BandRows() = default;
  BandRows(const FeatureMap& map, int y)
      : floats(map.grid.row_floats()),
        count(map.bands[y].row_count),
        values_(map.bands[y].values.data()),
        gradients_(map.bands[y].gradients.data()) {}

  float* values(ptrdiff_t row) const { return values_ + row * floats; }
  float* gradients(ptrdiff_t row) const { return gradients_ + row * floats; }

  ptrdiff_t floats = 0;
  int count = 0;

 private:
  float* values_ = nullptr;
  float* gradients_ = nullptr;
};

/// A layer that works on each position by itself, so that what its input shares, its output does.
class PositionLayer : public BandLayer {
 public:
  void allocate(const LayerView& layer, int y, Band& band, Arena& /*arena*/) const override {
    band.rows = layer.input.bands[y].rows;
  }

 private:
  void forward_band(const LayerView& layer, const ForwardPass& pass, int y) const final {
    layer.output.bands[y].row_count = layer.input.bands[y].row_count;
    forward_rows(layer, pass.parameters(), y);
  }

  virtual void forward_rows(const LayerView& layer, const float* parameters, int y) const = 0;
};

/// Calls `visit(line of the kernel, output band)` for each window that covers input band `y`.
template <class Visit>
HWY_INLINE void for_each_cover(const LayerLayout& layout, int y, const Visit& visit) {
  for (int line = 0; line < layout.kernel_height; ++line) {
    const int top = y + layout.padding - line;
    if (top >= 0 && top % layout.stride == 0 && top / layout.stride < layout.output.height) {
      visit(line, top / layout.stride);
    }
  }
}

}  // namespace qrush::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
