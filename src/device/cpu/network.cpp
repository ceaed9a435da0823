#include "device/cpu/network.h"

#include "device/cpu/forward_pass.h"
#include "device/cpu/trainer.h"

namespace qrush {
namespace cpu {

CpuNetwork::CpuNetwork(const Architecture& architecture, ThreadPool& pool,
                       std::optional<double> noise_scale)
    : engine_(architecture, pool, noise_scale.has_value()) {
  if (!noise_scale) return;
  engine_.layout.pack(initial_noise_scales(architecture, *noise_scale),
                      engine_.plane(engine_.learned, 1));
}

void CpuNetwork::set_weights(const Weights& weights) {
  engine_.layout.architecture.check(weights);
  engine_.layout.pack(weights, engine_.learned);
  if (engine_.noise) engine_.layout.pack(weights, engine_.parameters);
  ++version_;
}

void CpuNetwork::set_input_scaling(const InputScaling& scaling) {
  engine_.input_scaling = scaling;
  ++version_;
}

void CpuNetwork::move_towards(const Network& source, float tau) {
  constexpr size_t kFloatsPerTask = 1 << 17;
  const Engine& other = dynamic_cast<const CpuNetwork&>(source).engine_;
  engine_.match_order(other);
  const std::span<const float> from = other.learned;
  engine_.for_each(static_cast<int>(divide_up(from.size(), kFloatsPerTask)), true, [&](int task) {
    const size_t first = task * kFloatsPerTask;
    const size_t count = std::min(kFloatsPerTask, from.size() - first);
    if (tau == 1) {
      std::copy_n(&from[first], count, &engine_.learned[first]);
    } else {
      engine_.kernels.blend(&from[first], tau, count, &engine_.learned[first]);
    }
  });
  ++version_;
}

void CpuNetwork::draw_noise(Random random) {
  if (!engine_.noise) return;
  engine_.noise->draw(random);
  const float* scales = engine_.plane(engine_.learned, 1).data();
  for (const LayerLayout& layer : engine_.layout.layers) {
    if (!layer.has_parameters()) continue;
    const int rows = layer.bias_row() + 1;
    engine_.for_each(layer.output.blocks(), layer.worth_sharing(1), [&](int block) {
      const size_t first = layer.float_index(block, 0);
      const int width = layer.output.block_width(block);
      if (layer.dense) {
        engine_.kernels.apply_noise(&engine_.learned[first], scales + first,
                                    engine_.noise_factors(layer, block, 0), rows, width,
                                    &engine_.parameters[first]);
      } else {
        std::copy_n(&engine_.learned[first], rows * width, &engine_.parameters[first]);
      }
    });
  }
  ++version_;
}

void CpuNetwork::persist(Sections& sections, const std::string& name) {
  NetworkLayout& layout = engine_.layout;
  // The order of the units is the order of the next layer's sums, and so decides their last bits.
  sections.optional(cpu_section(name), 1, [&](Archive& archive, int) {
    for (size_t layer = 0; layer < layout.layers.size(); ++layer) {
      if (!layout.layers[layer].has_parameters()) continue;
      std::vector<int> units = layout.units[layer];
      archive(units);
      Archive::require(std::ranges::is_permutation(units, layout.units[layer]), "order of units");
      layout.units[layer] = std::move(units);
    }
  });
  sections.required(
      name, 1, [&](Archive& archive, int) { engine_.persist_planes(archive, engine_.learned); });
  if (!sections.loading()) return;
  layout.architecture.check(weights());
  ++version_;
}

std::unique_ptr<Pass> CpuNetwork::make_pass() const {
  return std::make_unique<ForwardPass>(engine_, false);
}

std::unique_ptr<Trainer> CpuNetwork::make_trainer_through(Network& copy,
                                                          const OptimizerSettings& settings) {
  return std::make_unique<CpuTrainer>(engine_, dynamic_cast<CpuNetwork&>(copy).engine_, settings);
}

}  // namespace cpu

std::unique_ptr<Network> make_cpu_network(const Architecture& architecture, ThreadPool& pool,
                                          std::optional<double> noise_scale) {
  return std::make_unique<cpu::CpuNetwork>(architecture, pool, noise_scale);
}

}  // namespace qrush
