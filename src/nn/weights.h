#pragma once

#include <cstdint>
#include <string>
#include <vector>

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

}  // namespace qrush
