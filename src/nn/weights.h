#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "qrush/archive.h"

namespace qrush {

/// A named array in PyTorch's layout.
struct Tensor {
  std::string name;
  std::vector<int64_t> shape;
  std::vector<float> values;

  bool operator==(const Tensor&) const = default;
};

/// A weight and then a bias for each layer, input side first.
using Weights = std::vector<Tensor>;

/// Throws Error if there is none of that name.
const Tensor& find_tensor(const Weights& weights, const std::string& name);

/// Saves or restores the values of tensors whose shapes are known.
void persist_values(Archive& archive, Weights& weights);

}  // namespace qrush
