#include "agent/scaling.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "agent/setup.h"
#include "objective/objective_name.h"

namespace qrush {
namespace {

// Each is twice what a fit allows, so that a steady drift causes few of them.
constexpr double kInputUnitsToRefit = 16;
constexpr double kTypicalRewardsToRefit = 64;

// Keeps gains, and the weights that they are folded into, within single precision.
constexpr double kSmallestUnit = 1e-30;

// The root of the mean square of each input's weights.
std::vector<double> column_sizes(const Tensor& matrix) {
  std::vector<double> sizes(matrix.shape[1]);
  for (size_t i = 0; i < matrix.values.size(); ++i) {
    sizes[i % sizes.size()] += double{matrix.values[i]} * matrix.values[i];
  }
  for (double& size : sizes) size = std::sqrt(size / static_cast<double>(matrix.shape[0]));
  return sizes;
}

void multiply(std::span<float> values, double factor) {
  for (float& value : values) value = static_cast<float>(value * factor);
}

}  // namespace

Scaling::Scaling(const Config& config, const EnvSpec& spec, const Architecture& architecture,
                 Replay& replay, Network& online, Network* target)
    : scales_inputs_(config.scale_observations),
      typical_reward_(has_support(config) ? std::nullopt : config.typical_reward),
      actor_critic_(config.algorithm == Algorithm::kA3c),
      spec_(spec),
      architecture_(architecture),
      replay_(replay),
      networks_{&online},
      spreads_(scales_inputs_ ? spec.frame_floats() : 0),
      inputs_(architecture.input) {
  if (target != nullptr) networks_.push_back(target);
  if (scales_inputs_ || typical_reward_) replay.add_listener(*this);
  // An input is left out until it has varied, since nothing else tells its unit.
  std::fill_n(inputs_.gains.begin(), spreads_.size() * spec.history, 0);
  if (spec.history > 1 && spec.padding == EnvSpec::Padding::kZeros) {
    frame_added(std::vector<uint8_t>(spec.frame_bytes()));  // The network will see those too.
  }
  apply();
}

void Scaling::frame_added(std::span<const uint8_t> frame) {
  const double share = 1 / static_cast<double>(++frames_);
  for (size_t i = 0; i < spreads_.size(); ++i) {
    float value = 0;
    std::memcpy(&value, &frame[spec_.floats_offset_bytes() + i * sizeof(float)], sizeof(float));
    spreads_[i].add(value, share);
  }
  if (!scales_inputs_ || brightest_pixel_ == UINT8_MAX) return;
  brightest_pixel_ = std::ranges::fold_left(frame.first(spec_.frame_pixels()), brightest_pixel_,
                                            [](uint8_t a, uint8_t b) { return a > b ? a : b; });
}

void Scaling::transition_added(int64_t /*number*/, int /*lane*/, float reward, bool /*terminal*/) {
  if (!typical_reward_ || reward == 0) return;
  ++rewards_;
  sum_of_squared_rewards_ += double{reward} * reward;
  largest_reward_ = std::max<double>(largest_reward_, std::abs(reward));
}

bool Scaling::has_outgrown(size_t input) const {
  const Spread& spread = spreads_[input % spreads_.size()];
  const float gain = inputs_.gains[input];
  return gain == 0 ? spread.varies()
                   : spread.farthest_from(inputs_.centres[input]) * gain > kInputUnitsToRefit;
}

InputScaling Scaling::fitted_inputs(bool all) const {
  InputScaling fitted = inputs_;
  for (size_t input = 0; input < spreads_.size() * spec_.history; ++input) {
    if (!all && !has_outgrown(input)) continue;
    const Spread& spread = spreads_[input % spreads_.size()];
    fitted.centres[input] = spread.centre();
    if (!spread.varies()) continue;
    fitted.gains[input] = static_cast<float>(1 / std::max(spread.unit(), kSmallestUnit));
  }
  if (brightest_pixel_ > 0) fitted.pixel_gain = 1.0F / static_cast<float>(brightest_pixel_);
  return fitted;
}

// A typical reward is the root of the mean square of those that are not zero, so that how rare they
// are does not matter.
double Scaling::fitted_reward_factor() const {
  const double typical = std::sqrt(sum_of_squared_rewards_ / static_cast<double>(rewards_));
  return *typical_reward_ /
         std::max({typical, 2 * largest_reward_ / kTypicalRewardsToRefit, kSmallestUnit});
}

bool Scaling::refit(bool has_learned) {
  if (frames_ == 0) return false;
  const bool doubled = frames_ >= 2 * frames_at_fit_;
  const bool fits_rewards = rewards_ > 0 && (doubled || !values_have_units_ ||
                                             largest_reward_ * reward_factor_ >
                                                 kTypicalRewardsToRefit * *typical_reward_);
  bool outgrown = static_cast<float>(brightest_pixel_) * inputs_.pixel_gain > 2;
  for (size_t input = 0; input < spreads_.size(); ++input) outgrown |= has_outgrown(input);
  if (!doubled && !fits_rewards && !outgrown) return false;

  const InputScaling fitted = fitted_inputs(doubled);
  const double factor = fits_rewards ? fitted_reward_factor() : reward_factor_;
  // An input that joins in at its old centre, as a new one-hot code does, changes nothing so far.
  bool changes_function = factor != reward_factor_ || fitted.pixel_gain != inputs_.pixel_gain ||
                          fitted.centres != inputs_.centres;
  for (size_t i = 0; i < fitted.gains.size(); ++i) {
    changes_function |= inputs_.gains[i] != 0 && inputs_.gains[i] != fitted.gains[i];
  }
  if (changes_function && (has_learned || started_from_model_)) {
    for (Network* network : networks_) {
      Weights weights = network->weights();
      correct_first_layers(weights, fitted, has_learned);
      if (values_have_units_) multiply_values(weights, factor / reward_factor_);
      network->set_weights(weights);
    }
  }
  inputs_ = fitted;
  reward_factor_ = factor;
  values_have_units_ |= fits_rewards;
  if (doubled) frames_at_fit_ = frames_;
  apply();
  return true;
}

// Where an input's range has grown a thousandfold, so would its weights, and nothing could be
// learned of the new values. So if `limited`, they stay near the size of the others.
void Scaling::correct_first_layers(Weights& weights, const InputScaling& fitted,
                                   bool limited) const {
  constexpr double kMostGrowth = 2;
  const double pixel_growth = double{inputs_.pixel_gain} / fitted.pixel_gain;
  for (const Operation* layer : readers_of_pixels(architecture_)) {
    multiply(weights[layer->first_tensor].values,
             limited ? std::min(pixel_growth, kMostGrowth) : pixel_growth);
  }
  for (const Operation* layer : readers_of_floats(architecture_)) {
    Tensor& matrix = weights[layer->first_tensor];
    std::vector<float>& biases = weights[layer->first_tensor + 1].values;
    const std::vector<double> sizes = column_sizes(matrix);
    const double largest_size = std::ranges::max(sizes);
    for (size_t i = 0; i < sizes.size(); ++i) {
      double growth = inputs_.gains[i] == 0 ? 1 : double{inputs_.gains[i]} / fitted.gains[i];
      if (limited && sizes[i] > 0) growth = std::min(growth, kMostGrowth * largest_size / sizes[i]);
      // An actor's first weights are mostly chance, and grown they would leave it sure of nonsense.
      if (limited && actor_critic_) growth = std::min(growth, 1.0);
      const double old_centre = (double{inputs_.centres[i]} - fitted.centres[i]) * fitted.gains[i];
      for (size_t unit = 0; unit < biases.size(); ++unit) {
        float& weight = matrix.values[unit * sizes.size() + i];
        weight = static_cast<float>(weight * growth);
        biases[unit] -= static_cast<float>(weight * old_centre);
      }
    }
  }
}

void Scaling::multiply_values(Weights& weights, double factor) const {
  for (const Operation& layer : architecture_.operations) {
    if (!layer.name.ends_with("head")) continue;
    const size_t rows = actor_critic_ ? 1 : layer.output.channels;
    multiply(std::span(weights[layer.first_tensor].values).last(rows * layer.fan_in), factor);
    multiply(std::span(weights[layer.first_tensor + 1].values).last(rows), factor);
  }
}

void Scaling::apply() {
  for (Network* network : networks_) network->set_input_scaling(inputs_);
  replay_.set_reward_factor(reward_factor_);
}

Weights Scaling::model() const {
  Weights weights = networks_.front()->weights();
  if (typical_reward_) multiply_values(weights, 1 / reward_factor_);
  if (scales_inputs_) inputs_.fold_into(weights, architecture_);
  return weights;
}

void Scaling::start_from(Weights model, bool trained_head) {
  inputs_ = InputScaling::take_from(model, architecture_.input);
  if (!scales_inputs_) {  // Nothing would keep the origin, so it goes into the biases.
    const InputScaling plain(architecture_.input);
    correct_first_layers(model, plain, false);
    inputs_ = plain;
  }
  for (Network* network : networks_) network->set_weights(model);
  started_from_model_ = true;
  values_have_units_ = trained_head;
  apply();
}

void Scaling::persist(Sections& sections) {
  if (!scales_inputs_ && !typical_reward_) return;
  const size_t spreads = spreads_.size();
  const size_t inputs = inputs_.gains.size();
  sections.members("scaling", 1, frames_, spreads_, brightest_pixel_, rewards_,
                   sum_of_squared_rewards_, largest_reward_, frames_at_fit_, inputs_.centres,
                   inputs_.gains, inputs_.pixel_gain, reward_factor_, values_have_units_,
                   started_from_model_);
  Archive::require(spreads_.size() == spreads && inputs_.centres.size() == inputs &&
                       inputs_.gains.size() == inputs && is_sound_count(frames_) &&
                       is_sound_count(frames_at_fit_) && (rewards_ == 0 || typical_reward_),
                   "scaling");
  if (sections.loading()) apply();
}

}  // namespace qrush
