#pragma once

#include <variant>

#include "nn/architecture.h"
#include "objective/categorical.h"
#include "objective/gaussian.h"
#include "objective/quantile.h"
#include "objective/scalar.h"
#include "qrush/env.h"

namespace qrush {

/// What a Q-network's outputs mean. Each kind is made from the settings, works on one action of one
/// state, on any device, and has:
///
///     kName         its name in the setting `objective`
///     width         how many outputs an action has, and how many numbers its *value*
///     read          writes the value that outputs stand for, and returns its Q. A weighted mean of
///                   values must be a value, whose Q is the same mean of theirs.
///     target        writes the value of reward + discount * next
///     loss          compares outputs with such a value, and writes the loss's derivatives
///     add_q_slopes  adds a multiple of Q's derivatives, at the outputs that `read` was given
///     q_in_onnx     turns outputs of [batch][action][width] into one Q for each action
using Objective =
    std::variant<ScalarObjective, CategoricalObjective, QuantileObjective, GaussianObjective>;

/// Throws UsageError if `config` names none, or gives it settings that it cannot work with.
Objective make_objective(const Config& config);

inline int width_of(const Objective& objective) {
  return std::visit([](const auto& kind) { return kind.width(); }, objective);
}

/// The network that `config` describes, with the outputs that its objective needs.
Architecture network_architecture(const Config& config, const EnvSpec& spec);

}  // namespace qrush
