#include "env/rover.h"

#include <algorithm>
#include <cmath>

#include "env/scenes.h"
#include "env/timed_env.h"

namespace qrush {
namespace {

/// The rules, which the environment samples and value iteration averages over.
struct RoverChain {
  explicit RoverChain(const Config& config)
      : cells(config.rover_cells),
        left_reward(config.rover_left_reward),
        right_reward(config.rover_right_reward),
        step_reward(config.rover_step_reward),
        slip(config.rover_slip) {
    if (cells < 2) throw UsageError("rover_cells must be at least 2");
  }

  bool is_end(int cell) const { return cell == 0 || cell == cells - 1; }

  double reward(int cell) const {
    if (!is_end(cell)) return step_reward;
    return cell == 0 ? left_reward : right_reward;
  }

  int cells;
  double left_reward;
  double right_reward;
  double step_reward;
  /// The probability of moving against the action.
  double slip;
};

class Rover final : public TimedEnv {
 public:
  Rover(const RoverChain& chain, uint64_t seed)
      : TimedEnv({.channels = chain.cells, .action_names = {"LEFT", "RIGHT"}},
                 kMaxStepsPerCell * chain.cells, seed),
        chain_(chain) {}

 private:
  static constexpr int kMaxStepsPerCell = 20;

  void begin(Random& random) override { cell_ = random.below(chain_.cells); }

  StepResult advance(int action, Random& random) override {
    const StepResult result{.reward = chain_.reward(cell_), .terminated = chain_.is_end(cell_)};
    if (!result.terminated) {
      const int heading = action == 0 ? -1 : 1;
      cell_ += random.chance(chain_.slip) ? -heading : heading;
    }
    return result;
  }

  void observe(std::span<float> values) const override {
    std::ranges::fill(values, 0.0F);
    values[cell_] = 1;
  }

  Picture draw() override {
    std::vector<double> rewards(chain_.cells);
    for (int cell = 0; cell < chain_.cells; ++cell) rewards[cell] = chain_.reward(cell);
    return rover_scene(cell_, rewards);
  }
  double steps_per_second() const override { return 1; }

  void persist_state(Archive& archive) override {
    archive(cell_);
    Archive::require(cell_ >= 0 && cell_ < chain_.cells, "rover cell");
  }

  RoverChain chain_;
  int32_t cell_ = 0;
};

}  // namespace

std::unique_ptr<Env> make_rover(const Config& config, uint64_t seed) {
  return std::make_unique<Rover>(RoverChain(config), seed);
}

std::vector<std::array<double, 2>> exact_rover_q(const Config& config) {
  constexpr int kMaxSweeps = 1'000'000;
  constexpr double kRelativeTolerance = 1e-14;

  const RoverChain chain(config);
  std::vector<std::array<double, 2>> q(chain.cells);
  q.front().fill(chain.left_reward);
  q.back().fill(chain.right_reward);
  const auto value = [&](int cell) { return std::max(q[cell][0], q[cell][1]); };
  const auto backup = [&](int cell, int heading) {
    const double next =
        (1 - chain.slip) * value(cell + heading) + chain.slip * value(cell - heading);
    return chain.reward(cell) + config.gamma * next;
  };

  for (int sweep = 0; sweep < kMaxSweeps; ++sweep) {
    bool settled = true;
    for (int cell = 1; cell < chain.cells - 1; ++cell) {
      const double before = value(cell);
      q[cell] = {backup(cell, -1), backup(cell, 1)};
      settled = settled && std::abs(value(cell) - before) <= kRelativeTolerance * std::abs(before);
    }
    if (settled) return q;
  }
  throw UsageError("the rover's exact values do not converge; use a smaller gamma");
}

}  // namespace qrush
