#pragma once

#include <string>

#include "base/suggest.h"
#include "qrush/config.h"

namespace qrush {

/// The setting `objective`, with "auto" resolved.
inline std::string objective_of(const Config& config) {
  std::string name = lower_case(config.objective);
  if (name != "auto") return name;
  return config.atoms == 1 ? "scalar" : "categorical";
}

/// Whether its outputs are the logits of returns from `value_min` to `value_max`.
inline bool has_support(const Config& config) {
  return objective_of(config) == "categorical" || objective_of(config) == "gaussian";
}

}  // namespace qrush
