#include "device/cpu/layout.h"

#include <numeric>

#include "device/stored_state.h"

namespace qrush::cpu {
namespace {

constexpr size_t kFloatsPerCacheLine = 16;

LayerLayout lay_out(const Layer& layer, bool first, bool flat) {
  const auto cell_size = [&](int kernel) {
    if (!first) return 1;
    return layer.dense ? kernel : std::gcd(kernel, layer.stride);
  };
  const int cell_height = cell_size(layer.kernel_height);
  const int cell_width = cell_size(layer.kernel_width);
  return {.input = {{layer.input.channels * cell_height * cell_width,
                     layer.input.height / cell_height, layer.input.width / cell_width}},
          .output = {layer.output},
          .kernel_height = layer.kernel_height / cell_height,
          .kernel_width = layer.kernel_width / cell_width,
          .stride = layer.dense ? 1 : layer.stride / cell_width,
          .cell_height = cell_height,
          .cell_width = cell_width,
          .dense = layer.dense,
          .relu = layer.relu,
          .flat = flat,
          .first_float = 0,
          .first_row = 0};
}

// For each weight of one output channel, in PyTorch's order, its row in the layer's matrices.
std::vector<int> matrix_rows(const Layer& layer, const LayerLayout& layout) {
  std::vector<int> rows;
  for (int channel = 0; channel < layer.input.channels; ++channel) {
    for (int y = 0; y < layer.kernel_height; ++y) {
      for (int x = 0; x < layer.kernel_width; ++x) {
        const int tap = y / layout.cell_height * layout.kernel_width + x / layout.cell_width;
        const int line = channel * layout.cell_height + y % layout.cell_height;
        rows.push_back(layout.tile_row(tap, 0) + line * layout.cell_width + x % layout.cell_width);
      }
    }
  }
  return rows;
}

// Calls `visit(value in the tensor, index among the packed floats)` for each parameter of a layer.
template <class TensorType, class Visit>
void for_each_parameter(const NetworkLayout& network, size_t layer, TensorType& weight,
                        TensorType& bias, const Visit& visit) {
  const LayerLayout& layout = network.layers[layer];
  std::vector<int> rows = matrix_rows(network.architecture.layers[layer], layout);
  if (layer > 0) {
    for (int place = 0; const int unit : network.units[layer - 1]) rows[unit] = place++;
  }
  const std::vector<int>& units = network.units[layer];
  for (int block = 0; block < layout.output.blocks(); ++block) {
    for (size_t k = 0; k <= rows.size(); ++k) {
      const bool is_bias = k == rows.size();
      const size_t first = layout.float_index(block, is_bias ? layout.bias_row() : rows[k]);
      for (int column = 0; column < layout.output.block_channels(block); ++column) {
        const size_t place = block * kBlock + column;
        const size_t unit = units.empty() ? place : units[place];
        visit(is_bias ? bias.values[unit] : weight.values[unit * rows.size() + k], first + column);
      }
    }
  }
}

}  // namespace

NetworkLayout::NetworkLayout(const Architecture& source) : architecture(source) {
  for (const Layer& layer : architecture.layers) {
    const bool flat = layers.empty() ? !architecture.input.pixels : layers.back().dense;
    LayerLayout layout = lay_out(layer, layers.empty(), flat);
    layout.first_float = float_count;
    layout.first_row = row_count;
    const int last_block = layout.output.blocks() - 1;
    float_count =
        round_up(layout.float_index(last_block, layout.bias_row() + 1), kFloatsPerCacheLine);
    row_count = layout.row_index(last_block, layout.bias_row() + 1);
    layers.push_back(layout);
    units.emplace_back(ordered_units(layer));
    std::iota(units.back().begin(), units.back().end(), 0);
  }
}

void NetworkLayout::pack(const Weights& weights, std::span<float> packed) const {
  for (size_t i = 0; i < layers.size(); ++i) {
    const Layer& layer = architecture.layers[i];
    for_each_parameter(*this, i, find_tensor(weights, layer.name + ".weight"),
                       find_tensor(weights, layer.name + ".bias"),
                       [&](float value, size_t index) { packed[index] = value; });
  }
}

Weights NetworkLayout::unpack(std::span<const float> packed) const {
  Weights weights = architecture.zero_weights();
  for (size_t i = 0; i < layers.size(); ++i) {
    for_each_parameter(*this, i, weights[2 * i], weights[2 * i + 1],
                       [&](float& value, size_t index) { value = packed[index]; });
  }
  return weights;
}

}  // namespace qrush::cpu
