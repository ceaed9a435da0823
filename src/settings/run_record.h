#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "qrush/config.h"
#include "settings/settings_toml.h"

// A run's config.toml lists every setting, with effect or not. Given back to qrush, it is a record
// of that run rather than a list of its user's wishes.

namespace qrush {

bool is_run_record(std::span<const Assignment> assignments);

/// The defaults of the settings that a record may be too old to have. Its run had those, whatever
/// its preset says now.
std::vector<Assignment> defaults_of_later_settings();

/// Early releases stacked frames only in Atari games, yet recorded a `history` for every run. This
/// makes such a record say what its run did. `written` tells if its user has edited the value.
void correct_early_history(std::vector<Assignment>& record,
                           const std::optional<Config>& written = {});

/// The comment that ends a record, by which edits to it can be told.
std::string note_of_written_values(const Config& config);

/// What that comment in `toml` says of `preset`, `init`, `dataset` and the settings that can be
/// without effect. The first release wrote none.
std::optional<Config> written_values(std::string_view toml);

}  // namespace qrush
