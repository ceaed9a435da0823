#pragma once

#include <cstdint>
#include <string>

// The sections that a network and its trainer are saved as. A plane is a set of tensors in
// PyTorch's layout; a noisy network has a second, for the scales of its noise.
//
//   NAME            the planes of the weights
//   optimizer       the step; the planes of the means, and of the squares
//
// The CPU's engine adds what only the last bits of its sums depend on. Any engine may drop these:
//
//   NAME.cpu        for each layer with parameters, the order of its units
//   optimizer.cpu   how often those units have fired; the planes of the means and of the squares
//                   as sleeping rows left them; and of the steps since each weight had a gradient

namespace qrush {

inline constexpr const char* kOptimizerSection = "optimizer";

inline std::string cpu_section(const std::string& name) { return name + ".cpu"; }

/// After this many steps without a gradient, a row's momentum has fallen below float precision
/// (0.9^150 = 1.4e-7). It is left alone, and its moments catch up when a gradient comes.
constexpr uint32_t kStepsUntilAsleep = 150;
/// Any moment has decayed to zero by then, so the count stops.
constexpr uint32_t kMaxIdleSteps = 1 << 20;

}  // namespace qrush
