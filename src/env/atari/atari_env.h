#pragma once

#include <memory>

#include "env/atari/emulator.h"
#include "qrush/config.h"
#include "qrush/env.h"

namespace qrush::atari {

/// The game in `emulator` under the Atari settings of `config`; docs/atari.md gives the rules.
/// Throws UsageError for settings that do not suit the game.
std::unique_ptr<Env> make_atari_env(std::unique_ptr<Emulator> emulator, const Config& config,
                                    uint64_t seed);

}  // namespace qrush::atari
