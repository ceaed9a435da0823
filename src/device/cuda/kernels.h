#pragma once

#include <variant>

#include "device/cuda/frame_kernels.h"
#include "device/cuda/layers/dueling.h"
#include "device/cuda/layers/layer_norm.h"
#include "device/cuda/layers/linear.h"
#include "device/cuda/layers/max_pool.h"
#include "device/cuda/layers/merge.h"
#include "device/cuda/layers/relu.h"
#include "device/cuda/optimizer_kernels.h"
#include "objective/objective.h"
#include "objective/sample_loss.h"

// Everything that a GPU can be asked to run.

namespace qrush::cuda {

template <class Objectives>
struct KernelList;

template <class... Objectives>
struct KernelList<std::variant<Objectives...>> {
  using Type = std::variant<RebuildFrames, PairWithActions, LoadFrames, CutPatches, FoldPatches,
                            Rectify, GateGradients, MeasureRows, Normalize, MeasureSlopes,
                            Denormalize, FindMaxima, RouteToMaxima, Merge, Unmerge, CombineDueling,
                            SplitDueling, ApplyNoise, Optimize<AdamStep>, Optimize<RmsPropStep>,
                            Blend, ReadValue<Objectives>..., FindLoss<Objectives>...>;
};

using Kernel = KernelList<Objective>::Type;
using Reduction = std::variant<SumNormGradients, SumSegmentSquares, FindClipFactors>;

}  // namespace qrush::cuda
