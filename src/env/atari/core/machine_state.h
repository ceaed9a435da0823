#pragma once

#include "qrush/archive.h"

namespace ale {
class ALEInterface;
}

namespace qrush::atari {

/// Saves or restores everything that a console's later frames depend on. ALE's own snapshot leaves
/// out the screens, the objects' masks, the data bus, a frame in progress and some bank switches.
/// The order and widths here are part of the checkpoint format.
void persist_machine(ale::ALEInterface& ale, Archive& archive);

}  // namespace qrush::atari
