#include "base/simd_target.h"
#include "device/cpu/layer.h"

// Highway compiles the rest of this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "device/cpu/band_layers.cpp"
#include <hwy/foreach_target.h>  // Must come before highway.h.
#include <hwy/highway.h>

// Each defines `make_layer` for its kinds of operation.
#include "device/cpu/layers/dueling_inl.h"
#include "device/cpu/layers/layer_norm_inl.h"
#include "device/cpu/layers/max_pool_inl.h"
#include "device/cpu/layers/merge_inl.h"
#include "device/cpu/layers/numbers_inl.h"
#include "device/cpu/layers/padded_convolution_inl.h"
#include "device/cpu/layers/relu_inl.h"

HWY_BEFORE_NAMESPACE();
namespace qrush::cpu::HWY_NAMESPACE {

std::unique_ptr<Layer> make_target_layer(const OperationKind& kind) {
  return std::visit([](const auto& operation) { return make_layer(operation); }, kind);
}

}  // namespace qrush::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace qrush::cpu {

std::unique_ptr<Layer> make_band_layer(const OperationKind& kind) {
  return QRUSH_DISPATCH(make_target_layer)(kind);
}

}  // namespace qrush::cpu
#endif
