#pragma once

#include <atomic>

#include "agent/q_function.h"
#include "qrush/policy.h"

namespace qrush {

/// Plays the games that `options` asks for, with its `env` and `epsilon` set. Gives nothing if
/// `interrupt` became true first.
std::optional<Evaluation> play_games(QFunction& q_function, const EnvSpec& spec,
                                     const EvalOptions& options, ThreadPool& pool,
                                     const std::atomic<bool>* interrupt = nullptr);

}  // namespace qrush
