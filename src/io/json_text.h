#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace qrush {

using JsonValue = std::variant<int64_t, std::optional<double>, std::string, std::vector<int64_t>,
                               std::vector<double>, std::vector<std::vector<double>>>;
using JsonFields = std::vector<std::pair<std::string, JsonValue>>;

/// One object on one line. It spares its callers the compiling of the JSON library.
std::string json_text(const JsonFields& fields);

}  // namespace qrush
