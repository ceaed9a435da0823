#pragma once

#include <string_view>

#include "settings/chosen.h"

namespace qrush {

/// Begins the setting `dataset` where it is a label for arrays that a front end holds.
inline constexpr std::string_view kDatasetInMemory = "custom:";

/// Turns a preset for play into one for learning from a data set, in all that the user has not
/// chosen.
void fit_to_dataset(Config& config, bool images, const IsChosen& is_chosen);

/// Says of the settings of play what happens without it: each step is one update.
void switch_off_play(Config& config, const IsChosen& is_chosen = nothing_is_chosen);

}  // namespace qrush
