#include "device/network.h"

#include "device/cpu/forward_pass.h"
#include "device/cpu/trainer.h"

namespace qrush {
namespace cpu {
namespace {

constexpr size_t kFloatsPerCopyTask = 1 << 17;

class CpuNetwork final : public Network {
 public:
  CpuNetwork(const Architecture& architecture, ThreadPool& pool) : engine_(architecture, pool) {}

  Weights weights() const override { return engine_.layout.unpack(engine_.parameters); }

  void set_weights(const Weights& weights) override {
    engine_.layout.architecture.check(weights);
    engine_.layout.pack(weights, engine_.parameters);
  }

  void move_towards(const Network& source, float tau) override {
    const Engine& other = dynamic_cast<const CpuNetwork&>(source).engine_;
    engine_.match_order(other);
    const std::span<const float> from = other.parameters;
    const auto tasks = static_cast<int>(divide_up(from.size(), kFloatsPerCopyTask));
    engine_.for_each(tasks, true, [&](int task) {
      const size_t first = task * kFloatsPerCopyTask;
      const size_t count = std::min(kFloatsPerCopyTask, from.size() - first);
      if (tau == 1) {
        std::copy_n(&from[first], count, &engine_.parameters[first]);
      } else {
        engine_.kernels.blend(&from[first], tau, count, &engine_.parameters[first]);
      }
    });
  }

  void persist(Archive& archive) override {
    Weights tensors = weights();
    persist_values(archive, tensors);
    // The order of the units is the order of the next layer's sums, and so decides their last bits.
    for (std::vector<int>& units : engine_.layout.units) {
      const std::vector<int> known = units;
      archive(units);
      Archive::require(std::ranges::is_permutation(units, known), "order of units");
    }
    if (archive.loading()) set_weights(tensors);
  }

  std::unique_ptr<Pass> make_pass() const override {
    return std::make_unique<ForwardPass>(engine_, false);
  }

  std::unique_ptr<Trainer> make_trainer(const OptimizerSettings& settings) override {
    return std::make_unique<CpuTrainer>(engine_, settings);
  }

 private:
  Engine engine_;
};

}  // namespace
}  // namespace cpu

std::unique_ptr<Network> make_cpu_network(const Architecture& architecture, ThreadPool& pool) {
  return std::make_unique<cpu::CpuNetwork>(architecture, pool);
}

}  // namespace qrush
