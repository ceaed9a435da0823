// Stands in for gpu.cu where CMake found no CUDA toolkit.

#include "device/cuda/gpu.h"
#include "qrush/error.h"

namespace qrush::cuda {

std::shared_ptr<Gpu> open_gpu() {
  throw UsageError(
      "device cuda cannot be used: this qrush was built without CUDA; put the nvcc of CUDA 12 or "
      "later on PATH, and build it afresh with QRUSH_CUDA=ON");
}

}  // namespace qrush::cuda
