#include "device/cuda/network.h"
#include "device/network.h"

namespace qrush {

OptimizerStep OptimizerSettings::step(double learning_rate, int64_t number) const {
  if (optimizer == Optimizer::kAdam) return AdamStep(learning_rate, epsilon, number);
  if (optimizer == Optimizer::kRAdam) return AdamStep::rectified(learning_rate, epsilon, number);
  return RmsPropStep{static_cast<float>(learning_rate), static_cast<float>(epsilon)};
}

Device cpu_device(ThreadPool& pool) {
  return [&pool](const Architecture& architecture, std::optional<double> noise_scale) {
    return make_cpu_network(architecture, pool, noise_scale);
  };
}

Device open_device(DeviceKind kind, ThreadPool& pool) {
  return kind == DeviceKind::kCpu ? cpu_device(pool) : cuda::device_on(cuda::open_gpu());
}

}  // namespace qrush
