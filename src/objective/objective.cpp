#include "objective/objective.h"

#include <optional>

#include "base/text.h"
#include "nn/networks.h"
#include "objective/objective_name.h"

namespace qrush {
namespace {

template <class... Kinds>
Objective named(std::string_view name, const Config& config,
                std::type_identity<std::variant<Kinds...>>) {
  std::optional<Objective> found;
  ((name == Kinds::kName ? void(found = Kinds(config)) : void()), ...);
  if (found) return *found;
  throw UsageError(formatted(R"(objective must be "auto" or "{}", not "{}")",
                             join(std::array{Kinds::kName...}, R"(" or ")"), name));
}

}  // namespace

Objective make_objective(const Config& config) {
  return named(objective_of(config), config, std::type_identity<Objective>());
}

Architecture network_architecture(const Config& config, const EnvSpec& spec) {
  return build_network(config, spec, width_of(make_objective(config)));
}

}  // namespace qrush
