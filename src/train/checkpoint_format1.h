#pragma once

#include <memory>

#include "base/sections.h"
#include "qrush/config.h"
#include "qrush/env.h"

namespace qrush {

/// Lifts a checkpoint of format 1, whose settings have been read from `stream`, into version 1 of
/// today's sections. The format has neither names nor lengths, so they must be asked for in the
/// order of checkpoint_format1.cpp.
std::unique_ptr<Sections> format1_sections(Archive& stream, const Config& config,
                                           const EnvSpec& spec);

}  // namespace qrush
