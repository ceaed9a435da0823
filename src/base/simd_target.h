#pragma once

#include <hwy/targets.h>

#include <cstdint>
#include <vector>

/// In a file that Highway compiles for each instruction set: the `function` of the one in use.
/// Highway's own dispatch would need its compiled library, and this needs only its headers.
#define QRUSH_DISPATCH(function)                                                    \
  qrush::for_simd_target(&HWY_STATIC_DISPATCH(function), HWY_CHOOSE_SSE4(function), \
                         HWY_CHOOSE_AVX2(function), HWY_CHOOSE_AVX3(function))

namespace qrush {

/// Highway's targets that both this build and this processor have, the best first.
std::vector<int64_t> simd_targets();

/// The best, unless the environment variable QRUSH_SIMD names another, such as AVX2. Tests may
/// assign to it. Throws UsageError for a name that `simd_targets` lacks.
int64_t& simd_target();

/// A target that the build lacks is given as null, and is never the one in use.
template <class Function>
Function* for_simd_target(Function* baseline, auto sse4, auto avx2, auto avx3) {
  const int64_t target = simd_target();
  if (target == HWY_AVX3) return avx3;
  if (target == HWY_AVX2) return avx2;
  if (target == HWY_SSE4) return sse4;
  return baseline;
}

}  // namespace qrush
