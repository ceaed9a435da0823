#include "train/checkpoint_format1.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "device/stored_state.h"
#include "math/optimizers.h"

namespace qrush {
namespace {

// A3C has no "target". The CPU's order of units comes before each network, and its other state is
// mixed with the optimiser's.
constexpr std::array<std::string_view, 9> kOrder{"environment", "progress", "agent",
                                                 "rollout",     "online",   "target",
                                                 "optimizer",   "replay",   "best_model"};

using Planes = std::vector<std::vector<float>>;

class Format1Sections final : public Sections {
 public:
  Format1Sections(Archive& stream, const Config& config, const EnvSpec& spec)
      : stream_(stream),
        unit_orders_((spec.kind == EnvSpec::Kind::kImage ? config.convolutions.size() : 0) +
                     config.hidden.size() + 1),
        tensors_(2 * unit_orders_.size() * (config.noisy ? 2 : 1)),
        adam_(config.optimizer == Optimizer::kAdam) {}

  bool loading() const override { return true; }

 private:
  std::optional<int> stored_version(const std::string& name) override {
    for (const char* network : {"online", "target"}) {
      if (name == network || name == cpu_section(network)) lift_unit_order(network);
    }
    if (name == kOptimizerSection) lift_optimizer();
    const bool held = lifted_.parts.contains(name) || std::ranges::contains(kOrder, name);
    return held ? std::optional(1) : std::nullopt;
  }

  void visit(const std::string& name, int version, const Body& body) override {
    if (!lifted_.parts.contains(name)) return body(stream_, version);
    MemorySections one;
    one.parts[name] = std::move(lifted_.parts[name]);
    one.rewind().required(name, version, body);
  }

  void lift_unit_order(const std::string& network) {
    if (lifted_.parts.contains(cpu_section(network))) return;
    for (std::vector<int>& units : unit_orders_) stream_(units);
    lifted_.required(cpu_section(network), 1, [&](Archive& archive, int) {
      for (std::vector<int>& units : unit_orders_) archive(units);
    });
  }

  void lift_optimizer() {
    int64_t step = 0;
    size_t ordered_units = 0;
    for (const std::vector<int>& units : unit_orders_) ordered_units += units.size();
    std::vector<std::byte> times_fired(ordered_units * sizeof(uint32_t));
    Planes means(tensors_);
    Planes squares(tensors_);
    Planes idle_steps(tensors_);
    const auto tuning = [&](Archive& archive, int) {
      archive.bytes(times_fired);
      for (Planes* planes : {&means, &squares, &idle_steps}) persist(archive, *planes);
    };
    stream_(step);
    tuning(stream_, 1);
    lifted_.required(cpu_section(kOptimizerSection), 1, tuning);

    wake(means, idle_steps, adam_ ? AdamStep::kMeanDecay : RmsPropStep::kMeanDecay);
    wake(squares, idle_steps, adam_ ? AdamStep::kSquareDecay : RmsPropStep::kSquareDecay);
    lifted_.required(kOptimizerSection, 1, [&](Archive& archive, int) {
      archive(step);
      persist(archive, means);
      persist(archive, squares);
    });
  }

  static void persist(Archive& archive, Planes& planes) {
    for (std::vector<float>& tensor : planes) archive(tensor);
  }

  static void wake(Planes& moments, const Planes& idle_steps, double decay) {
    for (size_t tensor = 0; tensor < moments.size(); ++tensor) {
      Archive::require(moments[tensor].size() == idle_steps[tensor].size(), "tensor size");
      for (size_t i = 0; const float idle : idle_steps[tensor]) {
        float& moment = moments[tensor][i++];
        if (idle > kStepsUntilAsleep) moment *= std::pow(decay, idle - kStepsUntilAsleep);
      }
    }
  }

  Archive& stream_;
  std::vector<std::vector<int>> unit_orders_;
  size_t tensors_;
  bool adam_;
  MemorySections lifted_;
};

}  // namespace

std::unique_ptr<Sections> format1_sections(Archive& stream, const Config& config,
                                           const EnvSpec& spec) {
  return std::make_unique<Format1Sections>(stream, config, spec);
}

}  // namespace qrush
