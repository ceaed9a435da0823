#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace qrush {

/// For a name of Stable-Baselines3 or its Zoo, what to use instead, or that there is nothing.
/// `key` may be a dotted path, such as "policy_kwargs.net_arch".
std::optional<std::string> advice_on_foreign_name(std::string_view key);

}  // namespace qrush
