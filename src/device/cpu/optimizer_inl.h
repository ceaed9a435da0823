// The kernels that measure gradients and move weights.
// kernels.cpp includes this once for each instruction set, so it has no guard.

#include <cmath>

#include "device/cpu/row_inl.h"

HWY_BEFORE_NAMESPACE();
namespace qrush::cpu::HWY_NAMESPACE {
namespace {

float sum_of_squares(const float* rows, uint64_t row_mask, int width) {
  const hn::CappedTag<float, 8> floats;
  auto total = hn::Zero(floats);
  while (row_mask != 0) {
    const float* row = rows + pop_lowest_bit(row_mask) * width;
    auto sum = hn::Zero(floats);
    for (size_t i = 0; i < static_cast<size_t>(width); i += hn::Lanes(floats)) {
      const auto values = hn::Load(floats, row + i);
      sum = hn::MulAdd(values, values, sum);
    }
    total = hn::Add(total, sum);
  }
  return hn::GetLane(hn::SumOfLanes(floats, total));
}

template <class Step>
HWY_NOINLINE void catch_up(const ParameterRows& rows, int row) {
  const uint32_t steps = rows.idle_steps[row] - kStepsUntilAsleep;
  const auto mean_decay = static_cast<float>(std::pow(Step::kMeanDecay, steps));
  const auto square_decay = static_cast<float>(std::pow(Step::kSquareDecay, steps));
  for (int i = row * rows.width; i < (row + 1) * rows.width; ++i) {
    rows.means[i] *= mean_decay;
    rows.squares[i] *= square_decay;
  }
}

void wake(const OptimizerStep& step, const ParameterRows& rows) {
  for (int row = 0; row < rows.count; ++row) {
    if (rows.idle_steps[row] > kStepsUntilAsleep) {
      std::visit([&]<class Step>(const Step&) { catch_up<Step>(rows, row); }, step);
    }
    rows.idle_steps[row] = 0;
  }
}

template <int kWidth>
struct Optimize {
  template <class Step>
  static HWY_NOINLINE void run(const Step step, const float* gradients, uint64_t row_mask,
                               float scale, const ParameterRows rows) {
    alignas(64) static constexpr std::array<float, kWidth> kZeros{};
    for (int row = 0; row < rows.count; ++row) {
      float* means = rows.means + row * kWidth;
      float* squares = rows.squares + row * kWidth;
      uint32_t& idle = rows.idle_steps[row];
      if (row + kRowsAhead < rows.count && rows.idle_steps[row + kRowsAhead] < kStepsUntilAsleep) {
        prefetch_row_to_write<kWidth>(rows.weights + (row + kRowsAhead) * kWidth);
        prefetch_row<kWidth>(means + kRowsAhead * kWidth);
        prefetch_row<kWidth>(squares + kRowsAhead * kWidth);
      }
      const float* gradient = kZeros.data();
      if ((row_mask >> row & 1) != 0) {
        if (idle > kStepsUntilAsleep) catch_up<Step>(rows, row);
        idle = 0;
        gradient = gradients + row * kWidth;
      } else {
        idle = std::min(idle + 1, kMaxIdleSteps);
        if (idle > kStepsUntilAsleep) continue;
      }
      step_row(step, scale, gradient, rows.weights + row * kWidth, means, squares);
    }
  }

  static constexpr int kRowsAhead = 8;

  template <class Step>
  static HWY_INLINE void step_row(const Step& step, float scale, const float* HWY_RESTRICT gradient,
                                  float* HWY_RESTRICT weights, float* HWY_RESTRICT means,
                                  float* HWY_RESTRICT squares) {
    for (int i = 0; i < kWidth; ++i) step(scale * gradient[i], weights[i], means[i], squares[i]);
  }
};

void optimize(const OptimizerStep& step, const float* gradient, uint64_t row_mask, float scale,
              const ParameterRows& rows) {
  std::visit(
      [&](const auto& kind)
          HWY_ATTR { run_for_width<Optimize>(rows.width, kind, gradient, row_mask, scale, rows); },
      step);
}

void apply_noise(const float* offsets, const float* values, NoiseFactors noise, int count,
                 int width, float* result) {
  const hn::CappedTag<float, 8> floats;
  for (size_t row = 0, i = 0; row < static_cast<size_t>(count); ++row) {
    const auto row_factor = hn::Set(floats, noise.rows[row]);
    for (size_t column = 0; column < static_cast<size_t>(width);
         column += hn::Lanes(floats), i += hn::Lanes(floats)) {
      const auto factors = hn::Mul(row_factor, hn::LoadU(floats, noise.columns + column));
      const auto offset = offsets == nullptr ? hn::Zero(floats) : hn::Load(floats, offsets + i);
      hn::Store(hn::MulAdd(hn::Load(floats, values + i), factors, offset), floats, result + i);
    }
  }
}

void blend(const float* HWY_RESTRICT source, float tau, size_t count, float* HWY_RESTRICT target) {
  for (size_t i = 0; i < count; ++i) target[i] += tau * (source[i] - target[i]);
}

}  // namespace
}  // namespace qrush::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
