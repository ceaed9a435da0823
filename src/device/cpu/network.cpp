#include "device/network.h"

#include "device/cpu/forward_pass.h"
#include "device/cpu/trainer.h"

namespace qrush {
namespace cpu {
namespace {

constexpr size_t kFloatsPerCopyTask = 1 << 17;

class CpuNetwork final : public Network {
 public:
  CpuNetwork(const Architecture& architecture, ThreadPool& pool, std::optional<double> noise_scale)
      : engine_(architecture, pool, noise_scale.has_value()) {
    if (!noise_scale) return;
    engine_.layout.pack(initial_noise_scales(architecture, *noise_scale),
                        engine_.plane(engine_.learned, 1));
  }

  Weights weights() const override { return engine_.layout.unpack(engine_.learned); }

  void set_weights(const Weights& weights) override {
    engine_.layout.architecture.check(weights);
    engine_.layout.pack(weights, engine_.learned);
    if (engine_.noise) engine_.layout.pack(weights, engine_.parameters);
  }

  void move_towards(const Network& source, float tau) override {
    const Engine& other = dynamic_cast<const CpuNetwork&>(source).engine_;
    engine_.match_order(other);
    const std::span<const float> from = other.learned;
    const auto tasks = static_cast<int>(divide_up(from.size(), kFloatsPerCopyTask));
    engine_.for_each(tasks, true, [&](int task) {
      const size_t first = task * kFloatsPerCopyTask;
      const size_t count = std::min(kFloatsPerCopyTask, from.size() - first);
      if (tau == 1) {
        std::copy_n(&from[first], count, &engine_.learned[first]);
      } else {
        engine_.kernels.blend(&from[first], tau, count, &engine_.learned[first]);
      }
    });
  }

  void draw_noise(Random random) override {
    if (!engine_.noise) return;
    engine_.noise->draw(random);
    const float* scales = engine_.plane(engine_.learned, 1).data();
    for (size_t index = 0; index < engine_.layout.layers.size(); ++index) {
      const LayerLayout& layer = engine_.layout.layers[index];
      const int rows = layer.bias_row() + 1;
      engine_.for_each(layer.output.blocks(), layer.worth_sharing(1), [&](int block) {
        const size_t first = layer.float_index(block, 0);
        const int width = layer.output.block_width(block);
        if (layer.dense) {
          engine_.kernels.apply_noise(&engine_.learned[first], scales + first,
                                      engine_.noise_factors(index, block, 0), rows, width,
                                      &engine_.parameters[first]);
        } else {
          std::copy_n(&engine_.learned[first], rows * width, &engine_.parameters[first]);
        }
      });
    }
  }

  void persist(Archive& archive) override {
    // The order of the units is the order of the next layer's sums, and so decides their last bits.
    for (std::vector<int>& units : engine_.layout.units) {
      const std::vector<int> known = units;
      archive(units);
      Archive::require(std::ranges::is_permutation(units, known), "order of units");
    }
    engine_.persist_planes(archive, engine_.learned);
    if (archive.loading()) engine_.layout.architecture.check(weights());
  }

  std::unique_ptr<Pass> make_pass() const override {
    return std::make_unique<ForwardPass>(engine_, false);
  }

  std::unique_ptr<Trainer> make_trainer_through(Network& copy,
                                                const OptimizerSettings& settings) override {
    return std::make_unique<CpuTrainer>(engine_, dynamic_cast<CpuNetwork&>(copy).engine_, settings);
  }

 private:
  Engine engine_;
};

}  // namespace
}  // namespace cpu

std::unique_ptr<Network> make_cpu_network(const Architecture& architecture, ThreadPool& pool,
                                          std::optional<double> noise_scale) {
  return std::make_unique<cpu::CpuNetwork>(architecture, pool, noise_scale);
}

}  // namespace qrush
