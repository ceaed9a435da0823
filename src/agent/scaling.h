#pragma once

#include <vector>

#include "agent/spread.h"
#include "device/network.h"
#include "replay/replay.h"

namespace qrush {

/// Lets an agent learn in units that suit the data, whatever the environment's are: the settings
/// `scale_observations` and `typical_reward`. Without them it changes nothing.
///
/// The replay keeps observations and rewards as they came. This listens to all that enters it, from
/// play or from a data set, and `refit` then tells the networks how to scale their input, and the
/// replay how to scale its rewards. It also corrects the first and last layers, so that the
/// networks go on computing what they did (as in Pop-Art, van Hasselt et al. 2016).
///
/// Outside the agent there are only models, which have the scaling folded in: see
/// nn/input_scaling.h. `model` makes one, and `start_from` takes one.
class Scaling final : private ReplayListener {
 public:
  /// `target` may be null. All must outlive this.
  Scaling(const Config& config, const EnvSpec& spec, const Architecture& architecture,
          Replay& replay, Network& online, Network* target);
  Scaling(const Scaling&) = delete;
  Scaling& operator=(const Scaling&) = delete;

  /// Call it between updates, after storing and before learning. It acts whenever the data have
  /// doubled, and at once on a value far beyond all before. Returns whether it did.
  bool refit(bool has_learned);

  /// The online network, for raw observations and with Q in the rewards' own units.
  Weights model() const;

  /// Gives both networks the function of a model, before the first `refit`. A head that was not
  /// trained has no units, and is taken as it is.
  void start_from(Weights model, bool trained_head = true);

  /// In the rewards' own units.
  double unscaled(double q) const { return q / reward_factor_; }

  void persist(Sections& sections);

 private:
  void frame_added(std::span<const uint8_t> frame) override;
  void transition_added(int64_t number, int lane, float reward, bool terminal) override;

  bool has_outgrown(size_t input) const;
  InputScaling fitted_inputs(bool all) const;
  double fitted_reward_factor() const;
  void correct_first_layers(Weights& weights, const InputScaling& fitted, bool limited) const;
  void multiply_values(Weights& weights, double factor) const;
  void apply();

  const bool scales_inputs_;
  const std::optional<double> typical_reward_;
  const bool actor_critic_;
  const EnvSpec spec_;
  const Architecture& architecture_;
  Replay& replay_;
  std::vector<Network*> networks_;

  // What has been seen. There is a Spread for each float of a frame.
  int64_t frames_ = 0;
  std::vector<Spread> spreads_;
  uint8_t brightest_pixel_ = 0;
  /// Of the rewards that were not zero.
  int64_t rewards_ = 0;
  double sum_of_squared_rewards_ = 0;
  double largest_reward_ = 0;

  // What has been made of it.
  int64_t frames_at_fit_ = 0;
  InputScaling inputs_;
  double reward_factor_ = 1;
  /// Until then the networks' values have no units that would be worth keeping.
  bool values_have_units_ = false;
  bool started_from_model_ = false;
};

}  // namespace qrush
