#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "math/losses.h"
#include "math/rows.h"
#include "objective/munchausen.h"

// What Q-learning does with one sample, on any device, and for any objective.

namespace qrush {

/// Which value of the next state a sample's target builds on.
enum class Bootstrap : uint8_t {
  /// That of the target network's best action.
  kGreedy,
  /// The target network's, for the online network's best action (van Hasselt et al. 2016).
  kDouble,
  kMunchausen,
  /// None: the sample's reward is its whole return.
  kNone,
};

struct LossRule {
  Bootstrap bootstrap = Bootstrap::kGreedy;
  Munchausen munchausen{};
  /// A masked action is never taken, so nothing else keeps its Q from being the largest. This
  /// pushes it to `mask_margin` below the best allowed one.
  bool lowers_masked_actions = false;
  float mask_margin = 0;
  /// The weight of CQL's penalty (Kumar et al. 2020). It needs the outputs of every action.
  float conservative_weight = 0;
};

struct LossSample {
  float reward;
  float discount;
  /// Its weight in the batch's loss.
  float share;
  int action;
};

/// What a network says about every action of each state in a batch.
struct BatchValues {
  /// [state][action]
  Rows<const float> q;
  /// [state][action][Objective::width]
  Rows<const float> values;
};

/// A network, and the states of a batch that it is asked about.
enum class Reading : uint8_t { kTargetOfNext, kTargetOfOwn, kOnlineOfNext };

/// The arrays that a batch's losses are found from and written to, each with a row for each sample.
struct LossArrays {
  QRUSH_HOST_DEVICE const BatchValues& operator[](Reading reading) const {
    return readings[static_cast<size_t>(reading)];
  }

  int batch = 0;
  const LossSample* samples = nullptr;
  Rows<const uint8_t> masks{};
  Rows<const uint8_t> next_masks{};

  /// By Reading. Each is there only if the rule needs it.
  BatchValues readings[3]{};
  /// The online network's outputs: for every action, or in the state-action form for the one taken.
  Rows<const float> outputs{};

  /// Room for two values.
  Rows<float> spare{};
  /// The derivatives of the batch's loss with respect to `outputs`.
  Rows<float> slopes{};
  /// Each already times its share.
  PredictionLoss* losses = nullptr;
};

/// Reads one action's outputs as its value and its Q.
template <class Objective>
struct ReadValue {
  QRUSH_HOST_DEVICE void operator()(int i, int /*column*/) const {
    const size_t width = objective.width();
    q[i] = objective.read({outputs + i * width, width}, {values + i * width, width});
  }

  Objective objective;
  const float* outputs;
  float* values;
  float* q;
};

/// Finds one sample's target, its loss, and the loss's derivatives.
template <class Objective>
struct FindLoss {
  using enum Reading;

  QRUSH_HOST_DEVICE void operator()(int i, int /*column*/) const {
    const LossSample sample = in.samples[i];
    const size_t width = objective.width();
    const size_t first = in.outputs.size == width ? 0 : sample.action * width;
    const std::span<const float> outputs = in.outputs[i].subspan(first, width);
    const std::span<float> target = in.spare[i].first(width);
    find_target(i, outputs, target);

    for (float& slope : in.slopes[i]) slope = 0;
    const std::span<float> slopes = in.slopes[i].subspan(first, width);
    const PredictionLoss loss = objective.loss(outputs, target, slopes);
    for (float& slope : slopes) slope *= sample.share;
    in.losses[i] = {sample.share * loss.value, loss.error};
    if (rule.conservative_weight > 0) add_conservative_penalty(i);
    if (rule.lowers_masked_actions) lower_masked_actions(i);
  }

  /// reward + discount * the value of the next state
  QRUSH_HOST_DEVICE void find_target(int i, std::span<const float> outputs,
                                     std::span<float> target) const {
    const LossSample sample = in.samples[i];
    const std::span<float> next = in.spare[i].last(target.size());
    switch (rule.bootstrap) {
      case Bootstrap::kGreedy:
        return objective.target(sample.reward, sample.discount, best_value(i, in[kTargetOfNext]),
                                target);
      case Bootstrap::kDouble:
        return objective.target(sample.reward, sample.discount, best_value(i, in[kOnlineOfNext]),
                                target);
      case Bootstrap::kMunchausen: {
        const float bonus =
            rule.munchausen.bonus(in[kTargetOfOwn].q[i], in.masks[i], sample.action);
        const float entropy = rule.munchausen.soft_value(in[kTargetOfNext].q[i], in.next_masks[i],
                                                         in[kTargetOfNext].values[i], next);
        return objective.target(sample.reward + bonus + sample.discount * entropy, sample.discount,
                                next, target);
      }
      case Bootstrap::kNone:
        objective.read(outputs, next);  // Any value will do, as it counts for nothing.
        return objective.target(sample.reward, 0, next, target);
    }
  }

  /// The target network's value of the next action that `chooser` likes best.
  QRUSH_HOST_DEVICE std::span<const float> best_value(int i, const BatchValues& chooser) const {
    const size_t width = objective.width();
    return in[kTargetOfNext].values[i].subspan(
        greedy_action(chooser.q[i], in.next_masks[i]) * width, width);
  }

  /// log sum exp Q(s, .) - Q(s, a), over the allowed actions. It lowers each Q by its share of the
  /// softmax, and raises that of the action which was taken.
  QRUSH_HOST_DEVICE void add_conservative_penalty(int i) const {
    const LossSample sample = in.samples[i];
    const float weight = rule.conservative_weight * sample.share;
    const size_t width = objective.width();
    const size_t actions = in.outputs.size / width;
    const std::span<float> value = in.spare[i].first(width);
    const auto read = [&](size_t action) {
      return objective.read(in.outputs[i].subspan(action * width, width), value);
    };

    const float taken = read(sample.action);
    float penalty = 0;
    for (size_t action = 0; action < actions; ++action) {
      if (static_cast<int>(action) == sample.action || !is_allowed(in.masks[i], action)) continue;
      const float lead = read(action) - taken;
      penalty = std::max(penalty, lead) + std::log1p(std::exp(-std::abs(penalty - lead)));
    }
    in.losses[i].value += weight * penalty;

    for (size_t action = 0; action < actions; ++action) {
      if (!is_allowed(in.masks[i], action)) continue;
      const float q = read(action);
      const float slope =
          std::exp(q - taken - penalty) - (static_cast<int>(action) == sample.action ? 1.0F : 0.0F);
      objective.add_q_slopes(weight * slope, value, q, in.slopes[i].subspan(action * width, width));
    }
  }

  QRUSH_HOST_DEVICE void lower_masked_actions(int i) const {
    const std::span<const float> q = in.outputs[i];
    const ActionMask allowed = in.masks[i];
    const float ceiling = q[greedy_action(q, allowed)] - rule.mask_margin;
    const float share = 1 / static_cast<float>(in.batch);
    for (size_t action = 0; action < q.size(); ++action) {
      if (allowed[action] != 0 || q[action] <= ceiling) continue;
      in.slopes[i][action] += share * huber_loss(q[action], ceiling).slope;
    }
  }

  Objective objective;
  LossRule rule;
  LossArrays in;
};

}  // namespace qrush
