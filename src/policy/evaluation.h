#pragma once

#include <functional>

#include "policy/q_function.h"
#include "qrush/policy.h"

namespace qrush {

/// Plays the games that `options` asks for, with its `env` and `epsilon` set. Gives nothing if
/// `goes_on`, which is asked before each step, says no first.
std::optional<Evaluation> play_games(QFunction& q_function, const EnvSpec& spec,
                                     const EvalOptions& options, ThreadPool& pool,
                                     const std::function<bool()>& goes_on = {});

}  // namespace qrush
