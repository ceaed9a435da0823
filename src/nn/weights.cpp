#include "nn/weights.h"

#include <algorithm>

namespace qrush {

const Tensor& find_tensor(const Weights& weights, const std::string& name) {
  const auto found = std::ranges::find(weights, name, &Tensor::name);
  if (found == weights.end()) throw Error("the model has no tensor " + name);
  return *found;
}

void persist_values(Archive& archive, Weights& weights) {
  for (Tensor& tensor : weights) {
    const size_t size = tensor.values.size();
    archive(tensor.values);
    Archive::require(tensor.values.size() == size, "tensor size");
  }
}

}  // namespace qrush
