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

HWY_NOINLINE void catch_up(const ParameterRows& rows, int row) {
  const uint32_t steps = rows.idle_steps[row] - kStepsUntilAsleep;
  const auto mean_decay = static_cast<float>(std::pow(AdamStep::kMeanDecay, steps));
  const auto square_decay = static_cast<float>(std::pow(AdamStep::kSquareDecay, steps));
  for (float& mean : std::span(rows.means + row * rows.width, rows.width)) mean *= mean_decay;
  for (float& square : std::span(rows.squares + row * rows.width, rows.width))
    square *= square_decay;
}

void wake(const ParameterRows& rows) {
  for (int row = 0; row < rows.count; ++row) {
    if (rows.idle_steps[row] > kStepsUntilAsleep) catch_up(rows, row);
    rows.idle_steps[row] = 0;
  }
}

template <int kWidth>
struct Optimize {
  static void run(const AdamStep step, const float* gradients, uint64_t row_mask, float scale,
                  const ParameterRows rows) {
    alignas(64) static constexpr std::array<float, kWidth> kZeros{};
    for (int row = 0; row < rows.count; ++row) {
      float* means = rows.means + row * kWidth;
      float* squares = rows.squares + row * kWidth;
      uint32_t& idle = rows.idle_steps[row];
      if (row + kRowsAhead < rows.count && rows.idle_steps[row + kRowsAhead] < kStepsUntilAsleep) {
        for (const float* array : {rows.weights, rows.means, rows.squares}) {
          prefetch_row<kWidth>(array + (row + kRowsAhead) * kWidth);
        }
      }
      const float* gradient = kZeros.data();
      if ((row_mask >> row & 1) != 0) {
        if (idle > kStepsUntilAsleep) catch_up(rows, row);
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

  static HWY_INLINE void step_row(const AdamStep& step, float scale,
                                  const float* HWY_RESTRICT gradient, float* HWY_RESTRICT weights,
                                  float* HWY_RESTRICT means, float* HWY_RESTRICT squares) {
    for (int i = 0; i < kWidth; ++i) step(scale * gradient[i], weights[i], means[i], squares[i]);
  }
};

void optimize(const AdamStep& step, const float* gradient, uint64_t row_mask, float scale,
              const ParameterRows& rows) {
  run_for_width<Optimize>(rows.width, step, gradient, row_mask, scale, rows);
}

void blend(const float* HWY_RESTRICT source, float tau, size_t count, float* HWY_RESTRICT target) {
  for (size_t i = 0; i < count; ++i) target[i] += tau * (source[i] - target[i]);
}

}  // namespace
}  // namespace qrush::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
