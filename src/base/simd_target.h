#pragma once

#include <cstdint>

namespace qrush {

/// If the environment variable QRUSH_SIMD names an instruction set, such as AVX2, keeps Highway
/// from choosing a better one. `compiled` is the caller's HWY_TARGETS. Only the first call acts.
/// Throws UsageError for a set that the build or the processor lacks.
void hold_simd_target(int64_t compiled);

}  // namespace qrush
