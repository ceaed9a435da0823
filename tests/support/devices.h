#pragma once

#include <gtest/gtest.h>

#include <string>

#include "device/cuda/network.h"
#include "support/simulated_gpu.h"

namespace qrush::testing {

/// A test that runs on each device that it is instantiated with: "cpu", "simulated_gpu" and "gpu".
/// It skips the last where there is none.
class DeviceTest : public ::testing::TestWithParam<std::string> {
 public:
  static std::string name(const ::testing::TestParamInfo<std::string>& info) { return info.param; }

 protected:
  void SetUp() override {
    if (GetParam() == "simulated_gpu") {
      device = cuda::device_on(std::make_shared<SimulatedGpu>());
      return;
    }
    try {
      device = open_device(GetParam() == "cpu" ? DeviceKind::kCpu : DeviceKind::kCuda, pool);
    } catch (const UsageError& error) {
      GTEST_SKIP() << error.what();
    }
  }

  ThreadPool pool{2};
  Device device;
};

}  // namespace qrush::testing
