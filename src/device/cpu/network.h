#pragma once

#include "device/cpu/engine.h"
#include "device/network.h"

namespace qrush::cpu {

class CpuNetwork final : public Network {
 public:
  CpuNetwork(const Architecture& architecture, ThreadPool& pool, std::optional<double> noise_scale);

  Weights weights() const override { return engine_.layout.unpack(engine_.learned); }
  void set_weights(const Weights& weights) override;
  void set_input_scaling(const InputScaling& scaling) override;
  void move_towards(const Network& source, float tau) override;
  void draw_noise(Random random) override;
  void persist(Sections& sections, const std::string& name) override;
  std::unique_ptr<Pass> make_pass() const override;
  std::unique_ptr<Trainer> make_trainer_through(Network& copy,
                                                const OptimizerSettings& settings) override;
  std::unique_ptr<Learner> make_learner(const UpdateRule& rule, const OptimizerSettings& settings,
                                        const Network* target, Learner::Report report) override;

  const Engine& engine() const { return engine_; }

  /// Rises whenever anything but a trainer changes what the network computes.
  int64_t version() const { return version_; }

 private:
  Engine engine_;
  int64_t version_ = 1;
};

}  // namespace qrush::cpu
