// The kernels' vocabulary. Highway's form of include guard lets it in once per instruction set.
#if defined(QRUSH_DEVICE_CPU_ROW_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef QRUSH_DEVICE_CPU_ROW_INL_H
#undef QRUSH_DEVICE_CPU_ROW_INL_H
#else
#define QRUSH_DEVICE_CPU_ROW_INL_H
#endif

#include <hwy/highway.h>

#include <array>
#include <atomic>
#include <bit>
#include <utility>

#include "device/cpu/kernels.h"

HWY_BEFORE_NAMESPACE();
namespace qrush::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// Hides how a pointer was computed. GCC otherwise folds each vector's offset into an invariant of
/// its own, and runs out of registers in the innermost loops.
template <class T>
HWY_INLINE T* opaque(T* pointer) {
  asm("" : "+r"(pointer));
  return pointer;
}

/// One block of the rows of a band.
class RowsView {
 public:
  RowsView(const Grid& grid, const Band& band, int block)
      : values_(band.values.data() + block * kBlock),
        gradients_(band.gradients.empty() ? nullptr : band.gradients.data() + block * kBlock),
        masks_(band.masks.data() + block),
        row_floats_(grid.row_floats()),
        blocks_(grid.blocks()),
        channels_(grid.block_mask(block)) {}

  float* values(size_t row) const { return opaque(values_ + row * row_floats_); }
  float* gradients(size_t row) const { return opaque(gradients_ + row * row_floats_); }
  uint64_t mask(size_t row) const { return masks_[row * blocks_]; }

  /// Padding is left out: it is zero until an infinity meets it, and has no weights to index.
  void set_mask(size_t row, uint64_t mask) const { masks_[row * blocks_] = mask & channels_; }

 private:
  float* values_;
  float* gradients_;
  uint64_t* masks_;
  size_t row_floats_;
  size_t blocks_;
  uint64_t channels_;
};

/// `kWidth` floats in registers.
template <int kWidth>
struct Row {
  using Tag = hn::CappedTag<float, kWidth>;
  static constexpr int kLanes = hn::MaxLanes(Tag());
  static constexpr int kVectors = kWidth / kLanes;

  static HWY_INLINE Row zero() {
    Row row;
    for (auto& vector : row.vectors) vector = hn::Zero(Tag());
    return row;
  }

  static HWY_INLINE Row load(const float* from) {
    Row row;
    for (int i = 0; i < kVectors; ++i) row.vectors[i] = part(from, i);
    return row;
  }

  HWY_INLINE void store(float* to) const {
    for (int i = 0; i < kVectors; ++i) hn::StoreU(vectors[i], Tag(), to + i * kLanes);
  }

  HWY_INLINE void add(const float* other) {
    for (int i = 0; i < kVectors; ++i) vectors[i] = hn::Add(vectors[i], part(other, i));
  }

  HWY_INLINE void add_to(float* sum) const {
    for (int i = 0; i < kVectors; ++i) {
      hn::StoreU(hn::Add(vectors[i], part(sum, i)), Tag(), sum + i * kLanes);
    }
  }

  HWY_INLINE void add_scaled(float scale, const Row& other) {
    const auto scales = hn::Set(Tag(), scale);
    for (int i = 0; i < kVectors; ++i)
      vectors[i] = hn::MulAdd(scales, other.vectors[i], vectors[i]);
  }

  /// `sum` plus the dot product with `other`, still spread over a vector.
  HWY_INLINE hn::Vec<Tag> spread_dot(const float* other, hn::Vec<Tag> sum) const {
    other = opaque(other);
    sum = hn::MulAdd(vectors[0], part(other, 0), sum);
    if constexpr (kVectors > 1) {
      auto odd = hn::Mul(vectors[1], part(other, 1));
      for (int i = 2; i < kVectors; i += 2) {
        sum = hn::MulAdd(vectors[i], part(other, i), sum);
        odd = hn::MulAdd(vectors[i + 1], part(other, i + 1), odd);
      }
      sum = hn::Add(sum, odd);
    }
    return sum;
  }

  HWY_INLINE float dot(const float* other) const {
    return hn::GetLane(hn::SumOfLanes(Tag(), spread_dot(other, hn::Zero(Tag()))));
  }

  HWY_INLINE void add_partial_dot(const float* other, float* partial) const {
    hn::StoreU(spread_dot(other, part(partial, 0)), Tag(), partial);
  }

  /// Lets NaN through, so that a diverged network shows in the loss.
  HWY_INLINE Row relu() const {
    Row row;
    for (int i = 0; i < kVectors; ++i) {
      row.vectors[i] = hn::IfThenZeroElse(hn::Le(vectors[i], hn::Zero(Tag())), vectors[i]);
    }
    return row;
  }

  /// Zero wherever `gate` is.
  HWY_INLINE Row gated(const float* gate) const {
    Row row;
    for (int i = 0; i < kVectors; ++i) {
      row.vectors[i] = hn::IfThenZeroElse(hn::Eq(part(gate, i), hn::Zero(Tag())), vectors[i]);
    }
    return row;
  }

  /// The bits beyond kWidth are set too.
  HWY_INLINE uint64_t nonzero_mask() const {
    uint64_t zeros = 0;
    for (int i = 0; i < kVectors; ++i) {
      std::array<uint8_t, 8> bits;
      hn::StoreMaskBits(Tag(), hn::Eq(vectors[i], hn::Zero(Tag())), bits.data());
      for (int lane = 0; lane < kLanes; lane += 8) {
        zeros |= uint64_t{bits[lane / 8]} << (i * kLanes + lane);
      }
    }
    return ~zeros;
  }

  static HWY_INLINE hn::Vec<Tag> part(const float* row, int i) {
    return hn::LoadU(Tag(), row + i * kLanes);
  }

  hn::Vec<Tag> vectors[kVectors];
};

/// Calls `Kernel<width>::run(arguments...)` for a width that Grid::block_width gave.
template <template <int> class Kernel, class... Arguments>
HWY_INLINE auto run_for_width(int width, Arguments&&... arguments) {
  if (width == 64) return Kernel<64>::run(arguments...);
  if (width == 32) return Kernel<32>::run(arguments...);
  if (width == 16) return Kernel<16>::run(arguments...);
  return Kernel<8>::run(arguments...);
}

template <int kWidth>
HWY_INLINE void prefetch_row(const float* row) {
  for (int i = 0; i < kWidth; i += 16) __builtin_prefetch(row + i, 0, 3);
}

/// Also takes the row from any other core that has read it, which stores would do line by line.
template <int kWidth>
HWY_INLINE void prefetch_row_to_write(const float* row) {
  for (int i = 0; i < kWidth; i += 16) {
#if HWY_ARCH_X86  // The built-in gives this instruction only under a flag that Highway lacks.
    asm volatile("prefetchw %0" : : "m"(row[i]));
#else
    __builtin_prefetch(row + i, 1);
#endif
  }
}

/// Makes a row of `count` floats that lie `stride` apart, padded with zeros.
template <int kWidth>
HWY_INLINE void copy_column(const float* column, size_t stride, size_t count, float* row) {
  if (count < kWidth) Row<kWidth>::zero().store(row);
  for (size_t i = 0; i < count; ++i) row[i] = column[i * stride];
}

HWY_INLINE size_t pop_lowest_bit(uint64_t& mask) {
  const size_t index = hwy::Num0BitsBelowLS1Bit_Nonzero64(mask);
  mask &= mask - 1;
  return index;
}

/// `sum` plus `scale(i)` times row i of `matrix`, over the bits i of `mask`. Nearly all of the
/// engine's multiply-adds happen here.
template <int kWidth, class Scale>
HWY_INLINE Row<kWidth> weighted_sum(uint64_t mask, const float* matrix, const Scale& scale,
                                    Row<kWidth> sum = Row<kWidth>::zero()) {
  if constexpr (Row<kWidth>::kVectors <= 4) {
    // So few registers would each wait on their own last result; a second sum fills the gaps.
    auto second = Row<kWidth>::zero();
    for (size_t pairs = hwy::PopCount(mask) / 2; pairs > 0; --pairs) {
      const size_t i = pop_lowest_bit(mask);
      const size_t j = pop_lowest_bit(mask);
      sum.add_scaled(scale(i), Row<kWidth>::load(opaque(matrix + i * kWidth)));
      second.add_scaled(scale(j), Row<kWidth>::load(opaque(matrix + j * kWidth)));
    }
    for (int i = 0; i < Row<kWidth>::kVectors; ++i) {
      sum.vectors[i] = hn::Add(sum.vectors[i], second.vectors[i]);
    }
  }
  while (mask != 0) {
    const size_t i = pop_lowest_bit(mask);
    sum.add_scaled(scale(i), Row<kWidth>::load(opaque(matrix + i * kWidth)));
  }
  return sum;
}

/// A narrow row loads more than it multiplies. Where few scales are zero it pays to take two sums
/// at once over every row of the matrix, so that each load serves both.
template <int kWidth>
constexpr bool kPairsPay = Row<kWidth>::kVectors <= 4;
constexpr size_t kMinNonzerosForPairs = 52;

template <int kWidth, class Scales>
HWY_INLINE std::array<Row<kWidth>, 2> two_full_sums(size_t rows, const float* matrix,
                                                    const Scales& scales) {
  std::array sums{Row<kWidth>::zero(), Row<kWidth>::zero()};
  for (size_t i = 0; i < rows; ++i) {
    const auto row = Row<kWidth>::load(matrix + i * kWidth);
    std::atomic_signal_fence(std::memory_order_seq_cst);  // Or GCC loads the row once for each sum.
    const auto [first, second] = scales(i);
    sums[0].add_scaled(first, row);
    sums[1].add_scaled(second, row);
  }
  return sums;
}

/// Fetches the rows of a tile that a tap will use, a few at a time during the work on the tile
/// before. A dense layer's tiles lie beyond the core's own caches, and are read too unevenly for
/// the hardware to guess.
template <int kWidth>
class TilePrefetch {
 public:
  TilePrefetch() = default;
  TilePrefetch(const float* tile, const Tap& tap, const RowsView& input) : tile_(tile) {
    for (const Product product : tap.used_products()) rows_ |= input.mask(product.input_row);
  }

  HWY_INLINE void some() {
    for (int i = 0; i < 2 && rows_ != 0; ++i)
      prefetch_row<kWidth>(tile_ + pop_lowest_bit(rows_) * kWidth);
  }

  HWY_INLINE void rest() {
    while (rows_ != 0) some();
  }

 private:
  const float* tile_ = nullptr;
  uint64_t rows_ = 0;
};

template <int kWidth>
HWY_INLINE TilePrefetch<kWidth> prefetch_next_tap(const LayerView& layer, TileIndex index,
                                                  const float* tile) {
  const LayerLayout& layout = layer.layout;
  const int tap = index.tap + 1;
  if (!layout.dense || tap == layout.taps()) return {};
  const RowsView input(layout.input, layer.input.bands[tap / layout.kernel_width],
                       index.input_block);
  return {tile + layout.input.channels * kWidth, layer.output.bands[0].taps[tap], input};
}

/// Transposes a square of 64 by 64 bits, by swapping ever smaller off-diagonal squares.
template <int kSize = 32>
HWY_INLINE void transpose_bits(std::array<uint64_t, 64>& rows) {
  constexpr uint64_t kLowColumns = ~uint64_t{0} / ((uint64_t{1} << kSize) + 1);
  for (int first = 0; first < 64; first += 2 * kSize) {
    for (int i = first; i < first + kSize; ++i) {
      const uint64_t swapped = ((rows[i] >> kSize) ^ rows[i + kSize]) & kLowColumns;
      rows[i] ^= swapped << kSize;
      rows[i + kSize] ^= swapped;
    }
  }
  if constexpr (kSize > 1) transpose_bits<kSize / 2>(rows);
}

}  // namespace qrush::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
