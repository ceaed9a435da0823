// The only file that knows CUDA.

#include <cublas_v2.h>
#include <cuda_runtime.h>
#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <mutex>
#include <string>

#include "base/arithmetic.h"
#include "device/cuda/gpu.h"
#include "qrush/error.h"

namespace qrush::cuda {
namespace {

constexpr unsigned kBlockThreads = 256;
constexpr unsigned kBlocksToFillCard = 512;
constexpr unsigned kMaxGridHeight = 65'535;
// What NVIDIA recommends for Hopper. With its own, a lane's products allocate nothing in a graph.
constexpr size_t kBlasWorkspaceBytes = size_t{32} << 20;

template <class Functor>
__global__ void run_kernel(const Functor kernel, int rows, int columns) {
  const unsigned row = blockIdx.x * blockDim.y + threadIdx.y;
  if (row >= static_cast<unsigned>(rows)) return;
  for (unsigned column = blockIdx.y * blockDim.x + threadIdx.x;
       column < static_cast<unsigned>(columns); column += gridDim.y * blockDim.x) {
    kernel(static_cast<int>(row), static_cast<int>(column));
  }
}

// One block for each group, and no atomics, so a sum has the same bits every time.
template <class Functor>
__global__ void run_reduction(const Functor reduction) {
  __shared__ float sums[kBlockThreads];
  const int group = static_cast<int>(blockIdx.x);
  float sum = 0;
  for (int i = static_cast<int>(threadIdx.x); i < reduction.terms(group); i += kBlockThreads) {
    sum += reduction.term(group, i);
  }
  sums[threadIdx.x] = sum;
  for (unsigned half = kBlockThreads / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) sums[threadIdx.x] += sums[threadIdx.x + half];
  }
  if (threadIdx.x == 0) reduction.finish(group, sums[0]);
}

void check(cudaError_t status, const std::string& doing) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Or the next launch would report it again.
  throw Error("the GPU failed at " + doing + ": " + cudaGetErrorString(status));
}

[[noreturn]] void refuse(const std::string& reason) {
  throw UsageError("device cuda cannot be used: " + reason);
}

/// cuBLAS is over half a gigabyte. It is loaded when a GPU is opened, so that the same program
/// starts quickly on the CPU, and on machines that lack it.
struct Blas {
  Blas() {
    const std::string name = "libcublas.so." + std::to_string(CUBLAS_VER_MAJOR);
    void* library = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) refuse(dlerror());
    const auto find = [&]<class Function>(Function& function, const char* symbol) {
      function = reinterpret_cast<Function>(dlsym(library, symbol));
      if (function == nullptr) refuse(dlerror());
    };
    find(create, "cublasCreate_v2");
    find(destroy, "cublasDestroy_v2");
    find(set_stream, "cublasSetStream_v2");
    find(set_workspace, "cublasSetWorkspace_v2");
    find(sgemm, "cublasSgemm_v2");
    find(describe, "cublasGetStatusString");
  }

  void check(cublasStatus_t status) const {
    if (status != CUBLAS_STATUS_SUCCESS)
      throw Error(std::string("cuBLAS failed: ") + describe(status));
  }

  decltype(&cublasCreate_v2) create;
  decltype(&cublasDestroy_v2) destroy;
  decltype(&cublasSetStream_v2) set_stream;
  decltype(&cublasSetWorkspace_v2) set_workspace;
  decltype(&cublasSgemm_v2) sgemm;
  decltype(&cublasGetStatusString) describe;
};

/// Owns one of CUDA's handles, all of which are pointers.
template <class Handle>
using Owned = std::shared_ptr<std::remove_pointer_t<Handle>>;

struct Stream {
  Owned<cudaStream_t> stream;
  /// Marks how far the stream has been filled, for a lane that follows it.
  Owned<cudaEvent_t> event;
  Owned<void*> workspace;
  Owned<cublasHandle_t> blas;
};

template <class Handle, class Create, class Destroy>
Owned<Handle> make_owned(const Create& create, Destroy destroy) {
  Handle handle = nullptr;
  create(&handle);
  return {handle, destroy};
}

Stream make_stream(const Blas& blas) {
  const std::string doing = "setting up";
  Stream made{
      make_owned<cudaStream_t>(
          [&](auto* to) { check(cudaStreamCreateWithFlags(to, cudaStreamNonBlocking), doing); },
          cudaStreamDestroy),
      make_owned<cudaEvent_t>(
          [&](auto* to) { check(cudaEventCreateWithFlags(to, cudaEventDisableTiming), doing); },
          cudaEventDestroy),
      make_owned<void*>([&](auto* to) { check(cudaMalloc(to, kBlasWorkspaceBytes), doing); },
                        cudaFree),
      make_owned<cublasHandle_t>([&](auto* to) { blas.check(blas.create(to)); }, blas.destroy)};
  // In this order, since setting the stream resets the workspace.
  blas.check(blas.set_stream(made.blas.get(), made.stream.get()));
  blas.check(blas.set_workspace(made.blas.get(), made.workspace.get(), kBlasWorkspaceBytes));
  return made;
}

template <class Functor>
void launch_kernel(cudaStream_t stream, const Functor& kernel, int rows, int columns) {
  const unsigned width = std::min(std::bit_ceil(static_cast<unsigned>(columns)), kBlockThreads);
  // A few long calls, one for each sample, finish sooner on many processors than on one.
  const unsigned height = std::clamp<unsigned>(rows / kBlocksToFillCard, 1, kBlockThreads / width);
  const dim3 block(width, height);
  const dim3 grid(divide_up<unsigned>(rows, block.y),
                  std::min(divide_up<unsigned>(columns, block.x), kMaxGridHeight));
  run_kernel<<<grid, block, 0, stream>>>(kernel, rows, columns);
}

template <class Functor>
void launch_reduction(cudaStream_t stream, const Functor& reduction, int groups) {
  run_reduction<<<groups, kBlockThreads, 0, stream>>>(reduction);
}

// Making and freeing may wait for the whole card, which spoils a recording on another run's thread.
std::mutex whole_card;

class CudaGpu final : public Gpu {
 public:
  CudaGpu() {
    const std::lock_guard lock(whole_card);
    for (Stream& lane : lanes_) lane = make_stream(blas_);
  }

  ~CudaGpu() override {
    const std::lock_guard lock(whole_card);
    lanes_ = {};
  }

  void* allocate(Memory kind, size_t bytes) override {
    const std::string doing = "allocating " + std::to_string(divide_up(bytes, 1'000'000)) + " MB";
    const std::lock_guard lock(whole_card);
    void* memory = nullptr;
    if (kind == Memory::kPinned) {
      check(cudaMallocHost(&memory, bytes), doing);
      return std::memset(memory, 0, bytes);
    }
    check(cudaMalloc(&memory, bytes), doing);
    check(cudaMemsetAsync(memory, 0, bytes, stream(Lane::kMain)), doing);
    wait(Lane::kMain);
    return memory;
  }

  void release(Memory kind, void* memory) noexcept override {
    for (const Stream& lane : lanes_) cudaStreamSynchronize(lane.stream.get());
    const std::lock_guard lock(whole_card);
    kind == Memory::kPinned ? cudaFreeHost(memory) : cudaFree(memory);
  }

  void copy(Lane lane, const void* from, size_t bytes, void* to) override {
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream(lane)), "copying");
  }

  void launch(Lane lane, const Kernel& kernel, int rows, int columns) override {
    std::visit([&](const auto& functor) { launch_kernel(stream(lane), functor, rows, columns); },
               kernel);
    check(cudaGetLastError(), "launching");
  }

  void reduce(Lane lane, const Reduction& reduction, int groups) override {
    std::visit([&](const auto& functor) { launch_reduction(stream(lane), functor, groups); },
               reduction);
    check(cudaGetLastError(), "launching");
  }

  // cuBLAS reads matrices by columns, so it is asked for the transpose: right' * left'.
  void multiply(Lane lane, const Product& p) override {
    const auto operation = [](Product::Factor of) {
      return of.transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
    };
    const float one = 1;
    const float zero = 0;
    blas_.check(blas_.sgemm(at(lane).blas.get(), operation(p.right), operation(p.left), p.columns,
                            p.rows, p.depth, &one, p.right.values,
                            p.right.transposed ? p.depth : p.columns, p.left.values,
                            p.left.transposed ? p.rows : p.depth, &zero, p.result, p.columns));
  }

  void follow(Lane lane, Lane leader) override {
    check(cudaEventRecord(at(leader).event.get(), stream(leader)), "ordering");
    check(cudaStreamWaitEvent(stream(lane), at(leader).event.get()), "ordering");
  }

  void wait(Lane lane) override { check(cudaStreamSynchronize(stream(lane)), "computing"); }

  Graph record(Lane lane, const std::function<void()>& work) override {
    const std::lock_guard lock(whole_card);
    const cudaStream_t origin = stream(lane);
    check(cudaStreamBeginCapture(origin, cudaStreamCaptureModeRelaxed), "recording");
    cudaGraph_t captured = nullptr;
    try {
      work();
    } catch (...) {
      if (cudaStreamEndCapture(origin, &captured) == cudaSuccess) cudaGraphDestroy(captured);
      throw;
    }
    check(cudaStreamEndCapture(origin, &captured), "recording");
    const Owned<cudaGraph_t> graph(captured, cudaGraphDestroy);
    const auto runnable = make_owned<cudaGraphExec_t>(
        [&](auto* to) { check(cudaGraphInstantiate(to, captured, 0), "recording"); },
        cudaGraphExecDestroy);
    return [runnable, origin] { check(cudaGraphLaunch(runnable.get(), origin), "launching"); };
  }

 private:
  const Stream& at(Lane lane) const { return lanes_[static_cast<size_t>(lane)]; }
  cudaStream_t stream(Lane lane) const { return at(lane).stream.get(); }

  Blas blas_;
  std::array<Stream, kLanes> lanes_;
};

}  // namespace

std::shared_ptr<Gpu> open_gpu() {
  int driver_version = 0;
  cudaDriverGetVersion(&driver_version);
  if (driver_version == 0) refuse("no NVIDIA driver is installed");
  // This fails without a GPU, with too old a driver, and if the build has no code for the card.
  cudaFuncAttributes attributes;
  if (const cudaError_t status = cudaFuncGetAttributes(&attributes, run_kernel<Blend>)) {
    cudaGetLastError();
    refuse(cudaGetErrorString(status));
  }
  return std::make_shared<CudaGpu>();
}

}  // namespace qrush::cuda
