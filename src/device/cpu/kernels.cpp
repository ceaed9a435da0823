#include "device/cpu/kernels.h"

#include "base/simd_target.h"

// Highway compiles the rest of this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "device/cpu/kernels.cpp"
#include <hwy/foreach_target.h>  // Must come before highway.h.
#include <hwy/highway.h>

#include "device/cpu/backward_inl.h"
#include "device/cpu/forward_inl.h"
#include "device/cpu/optimizer_inl.h"

HWY_BEFORE_NAMESPACE();
namespace qrush::cpu::HWY_NAMESPACE {

const Kernels* target_kernels() {
  static constexpr Kernels kKernels{
      load_cells,    mask_nonzeros,  rectify,  gate, forward,     input_gradient, weight_gradient,
      bias_gradient, sum_of_squares, optimize, wake, apply_noise, blend};
  return &kKernels;
}

}  // namespace qrush::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace qrush::cpu {

const Kernels& best_kernels() { return *QRUSH_DISPATCH(target_kernels)(); }

}  // namespace qrush::cpu
#endif
