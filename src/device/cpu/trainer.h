#pragma once

#include <vector>

#include "device/cpu/forward_pass.h"
#include "device/cpu/unit_activity.h"

namespace qrush::cpu {

/// The backward pass and the optimiser.
///
/// Writing out the gradient of a large dense layer would cost more than
/// computing it. So where a cheap bound shows that no clipping is due, each of its tiles is
/// computed just before the optimiser uses it, and never leaves the cache.
class CpuTrainer final : public Trainer {
 public:
  /// Passes go through `copy`, which may be `engine` itself, and steps move `engine`.
  CpuTrainer(Engine& engine, Engine& copy, const OptimizerSettings& settings);

  std::span<const float> forward(Observations observations) override {
    return pass_.forward(observations);
  }
  void backward(std::span<const float> output_gradients) override;
  Weights gradients() override;
  void apply(double learning_rate) override;
  void persist(Sections& sections) override;

 private:
  static constexpr int kTensorsPerLayer = 4;

  /// Up to 64 rows of a layer's parameters: a tile of its weight, or one block of its bias.
  struct Part {
    int layer;
    bool bias;
    /// Of the scales of the noise, and not the weights themselves.
    bool scales;
    TileIndex tile;
    int first_row;
    size_t first_float;
    ParameterRows rows;
    /// Of the stored gradient: the rows that are not zero, and the sum of their squares.
    uint64_t row_mask = 0;
    float squared_norm = 0;

    int tensor() const { return kTensorsPerLayer * layer + (scales ? 2 : 0) + (bias ? 1 : 0); }
  };

  void add_parts(int layer, bool scales);
  bool defers_gradient(const LayerLayout& layer) const;
  bool worth_sharing() const;
  uint64_t compute_gradient(const Part& part, float* gradient) const;
  void backward_through(int layer, std::span<Part> parts);
  void store_gradients(std::span<Part> parts, bool shared);
  bool find_clip_factors();
  double dense_norm_bound(int layer) const;
  void reorder_units(const OptimizerStep& step);
  void persist_awake_moments(Archive& archive);
  void persist_tuning(Archive& archive);

  Engine& engine_;
  Engine& copy_;
  OptimizerSettings settings_;
  ForwardPass pass_;
  Arena arena_;
  std::span<float> gradients_;
  std::span<float> means_;
  std::span<float> squares_;
  std::span<uint32_t> idle_steps_;
  int64_t step_ = 0;
  UnitActivity activity_;

  std::vector<Part> parts_;
  /// The parts before this one have their gradient in `gradients_`.
  size_t stored_parts_ = 0;
  size_t first_deferred_part_ = 0;
  /// One for each tensor.
  std::vector<double> squared_norms_;
  std::vector<float> clip_factors_;
};

}  // namespace qrush::cpu
