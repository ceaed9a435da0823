#pragma once

#include <memory>
#include <span>
#include <vector>

#include "device/network.h"
#include "math/categorical.h"
#include "qrush/config.h"
#include "qrush/env.h"

namespace qrush {

/// A network, and how to read it as action values. It predicts `atoms` numbers for each state and
/// action: Q itself if there is one, else the logits of a distribution whose mean is Q.
struct QNetwork {
  QNetwork(const Config& config, EnvSpec env_spec, const Device& on);

  int actions() const { return spec.action_count(); }
  int atoms() const { return support.atoms; }

  void persist(Archive& archive) const { device->persist(archive); }

  EnvSpec spec;
  NetworkForm form;
  bool dueling;
  Support support;
  Architecture architecture;
  std::unique_ptr<Network> device;
};

/// The inputs of a state-action network: each state followed by a one-hot action.
class StateActionInputs {
 public:
  /// Pairs each observation with its action or, if `actions` is empty, with every action in turn.
  Observations operator()(const EnvSpec& spec, Observations observations,
                          std::span<const int> actions = {});

 private:
  std::vector<float> values_;
  std::vector<const uint8_t*> rows_;
};

/// What a network says about every action in a batch of states.
struct ActionValues {
  std::span<const float> q_of(int state) const { return {&q[state * actions], size_t(actions)}; }

  /// Q itself, or with several atoms the distribution whose mean it is.
  std::span<const float> value_of(int state, int action) const {
    const std::vector<float>& values = atoms == 1 ? q : probabilities;
    return {&values[static_cast<size_t>(state * actions + action) * atoms], size_t(atoms)};
  }

  int actions = 0;
  int atoms = 0;
  std::vector<float> q;
  std::vector<float> probabilities;
};

/// Evaluates a QNetwork.
class QPass {
 public:
  explicit QPass(const QNetwork& network);

  /// Valid until the next call.
  const ActionValues& operator()(Observations observations);

 private:
  const QNetwork& network_;
  std::unique_ptr<Pass> pass_;
  StateActionInputs inputs_;
  std::vector<float> predictions_;
  ActionValues values_;
};

/// Trains a QNetwork on the actions that were taken.
class QTrainer {
 public:
  QTrainer(QNetwork& network, const Config& config);

  /// The predictions for each observation's own action, as [observation][atom].
  std::span<const float> predict(Observations observations, std::span<const int> actions);

  /// Takes the loss's derivatives with respect to those predictions.
  void backward(std::span<const float> slopes);

  /// Null unless the device makes whole updates by itself.
  std::unique_ptr<UpdateQueue> make_update_queue(const Config& config, const QNetwork& target);

  Weights gradients() { return trainer_->gradients(); }
  void apply(double learning_rate) { trainer_->apply(learning_rate); }
  void persist(Archive& archive) { trainer_->persist(archive); }

 private:
  const QNetwork& network_;
  std::unique_ptr<Trainer> trainer_;
  /// Set only where it applies.
  std::optional<float> mask_margin_;
  /// Of the last `predict`: its input, and its predictions for every action.
  Observations observations_;
  std::span<const float> predicted_;
  StateActionInputs inputs_;
  std::vector<int> actions_;
  std::vector<float> all_predictions_;
  std::vector<float> predictions_;
  std::vector<float> output_gradients_;
};

}  // namespace qrush
