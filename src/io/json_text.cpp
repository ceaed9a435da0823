#include "io/json_text.h"

#include <nlohmann/json.hpp>

namespace qrush {

std::string json_text(const JsonFields& fields) {
  nlohmann::json object;
  for (const auto& [key, value] : fields) {
    nlohmann::json& entry = object[key];
    std::visit(
        [&](const auto& held) {
          if constexpr (std::is_same_v<decltype(held), const std::optional<double>&>) {
            if (held) entry = *held;
          } else {
            entry = held;
          }
        },
        value);
  }
  return object.dump() + "\n";
}

}  // namespace qrush
