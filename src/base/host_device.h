#pragma once

/// Marks a function that the CPU's code and a GPU's kernels both call.
#ifdef __CUDACC__
#define QRUSH_HOST_DEVICE __host__ __device__
#else
#define QRUSH_HOST_DEVICE
#endif
