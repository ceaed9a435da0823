#pragma once

#include "device/cuda/optimizer.h"
#include "device/update_queue.h"

namespace qrush::cuda {

/// The networks and the optimiser outlive it.
std::unique_ptr<UpdateQueue> make_update_queue(const UpdateRule& rule, GpuNetwork& online,
                                               const GpuNetwork& target, GpuOptimizer& optimizer);

}  // namespace qrush::cuda
