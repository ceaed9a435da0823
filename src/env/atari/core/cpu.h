#pragma once

#include <cstdint>

namespace ale::stella {
class M6502;
}

namespace qrush::atari {

/// Stands in for ALE's instruction loop: runs `instructions`, or until the frame ends. Returns
/// false once the processor has jammed.
bool run_cpu(ale::stella::M6502& cpu, uint32_t instructions);

}  // namespace qrush::atari
