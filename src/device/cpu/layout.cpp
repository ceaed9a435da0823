#include "device/cpu/layout.h"

#include <numeric>

namespace qrush::cpu {
namespace {

constexpr size_t kFloatsPerCacheLine = 16;

struct Cell {
  int height = 1;
  int width = 1;

  bool operator==(const Cell&) const = default;
};

// The largest piece of an image that each window of a layer holds whole or not at all.
Cell cell_for(const Operation& reader) {
  const Window& window = reader.window;
  if (!reader.is<op::Linear>() || window.padding > 0) return {};
  if (reader.is_dense()) return {window.height, window.width};
  return {std::gcd(window.height, window.stride), std::gcd(window.width, window.stride)};
}

Cell input_cell(const Architecture& architecture) {
  const Cell cell = cell_for(architecture.operations.front());
  for (const int reader : architecture.readers(kInputValue)) {
    const Operation& operation = architecture.operations[reader];
    if (!operation.is<op::Numbers>() && cell_for(operation) != cell) return {};
  }
  return cell;
}

LayerLayout lay_out(const Operation& operation, Cell cell) {
  const Window& window = operation.window;
  return {.kind = operation.kind,
          .input = {{operation.input.channels * cell.height * cell.width,
                     operation.input.height / cell.height, operation.input.width / cell.width}},
          .output = {operation.output},
          .kernel_height = window.height / cell.height,
          .kernel_width = window.width / cell.width,
          .stride = operation.is_dense() ? 1 : window.stride / cell.width,
          .padding = window.padding,
          .cell_height = cell.height,
          .cell_width = cell.width,
          .dense = operation.is_dense(),
          .relu = operation.is<op::Relu>(),
          .weight_rows = static_cast<int>(operation.fan_in)};
}

// For each weight of one output channel, in PyTorch's order, its row in the layer's matrices.
std::vector<int> matrix_rows(const Operation& operation, const LayerLayout& layout) {
  if (!operation.is<op::Linear>()) return {0};
  std::vector<int> rows;
  for (int channel = 0; channel < operation.input.channels; ++channel) {
    for (int y = 0; y < operation.window.height; ++y) {
      for (int x = 0; x < operation.window.width; ++x) {
        const int tap = y / layout.cell_height * layout.kernel_width + x / layout.cell_width;
        const int line = channel * layout.cell_height + y % layout.cell_height;
        rows.push_back(layout.tile_row(tap, 0) + line * layout.cell_width + x % layout.cell_width);
      }
    }
  }
  return rows;
}

// Calls `visit(value in a tensor, index among the packed floats)` for each parameter.
// `tensor(name, place)` finds the tensors.
template <class FindTensor, class Visit>
void for_each_parameter(const NetworkLayout& network, const FindTensor& tensor,
                        const Visit& visit) {
  for (size_t layer = 0; layer < network.layers.size(); ++layer) {
    const LayerLayout& layout = network.layers[layer];
    if (!layout.has_parameters()) continue;
    const Operation& operation = network.architecture.operations[layout.operation];
    auto& weight = tensor(operation.name + ".weight", operation.first_tensor).values;
    auto& bias = tensor(operation.name + ".bias", operation.first_tensor + 1).values;
    std::vector<int> rows = matrix_rows(operation, layout);
    if (!layout.reads_input()) {
      for (int place = 0; const int unit : network.units[layout.inputs[0] - 1])
        rows[unit] = place++;
    }
    const std::vector<int>& units = network.units[layer];
    for (int block = 0; block < layout.output.blocks(); ++block) {
      for (size_t k = 0; k <= rows.size(); ++k) {
        const bool is_bias = k == rows.size();
        const size_t first = layout.float_index(block, is_bias ? layout.bias_row() : rows[k]);
        for (int column = 0; column < layout.output.block_channels(block); ++column) {
          const size_t place = block * kBlock + column;
          const size_t unit = units.empty() ? place : units[place];
          visit(is_bias ? bias[unit] : weight[unit * rows.size() + k], first + column);
        }
      }
    }
  }
}

}  // namespace

NetworkLayout::NetworkLayout(const Architecture& source) : architecture(source) {
  std::vector<int> map_of_value{0};
  for (int place = 0; place < std::ssize(architecture.operations); ++place) {
    const Operation& operation = architecture.operations[place];
    const int below = map_of_value[operation.inputs.front()];
    if (operation.is<op::Relu>() && below > 0 && layers[below - 1].has_parameters() &&
        architecture.readers(operation.inputs.front()).size() == 1) {
      layers[below - 1].relu = true;
      map_of_value.push_back(below);
    } else {
      add_layer(place, map_of_value);
      map_of_value.push_back(static_cast<int>(layers.size()));
    }
  }
  for (size_t index = 0; index < layers.size(); ++index) note_readers(index);
}

void NetworkLayout::add_layer(int place, std::span<const int> map_of_value) {
  const Operation& operation = architecture.operations[place];
  const bool reads_cells = operation.reads_input() && !operation.is<op::Numbers>();
  LayerLayout layer = lay_out(operation, reads_cells ? input_cell(architecture) : Cell{});
  layer.operation = place;
  layer.flat = true;
  for (size_t i = 0; i < operation.inputs.size(); ++i) {
    const int map = map_of_value[operation.inputs[i]];
    layer.inputs.push_back(map);
    layer.adds_to_gradient[i] = architecture.adds_to_gradient(place, i);
    layer.flat &= map == 0 ? !(reads_cells && architecture.input.pixels)
                           : layers[map - 1].has_row_per_observation();
  }
  layer.first_float = float_count;
  layer.first_row = row_count;
  if (layer.has_parameters()) {
    const int last_block = layer.output.blocks() - 1;
    float_count =
        round_up(layer.float_index(last_block, layer.bias_row() + 1), kFloatsPerCacheLine);
    row_count = layer.row_index(last_block, layer.bias_row() + 1);
  }
  layers.push_back(std::move(layer));
}

void NetworkLayout::note_readers(size_t index) {
  LayerLayout& layer = layers[index];
  bool only_dense_readers = true;
  for (int reader = 0; reader < std::ssize(layers); ++reader) {
    if (!std::ranges::contains(layers[reader].inputs, static_cast<int>(index) + 1)) continue;
    layer.readers.push_back(reader);
    layer.has_sparse_reader |= layers[reader].is_sparse_linear();
    only_dense_readers &= layers[reader].dense;
  }
  const int count = layer.output.channels;
  const bool ordered =
      layer.dense && layer.relu && count > kBlock && !layer.readers.empty() && only_dense_readers;
  std::ranges::iota(units.emplace_back(ordered ? count : 0), 0);
}

void NetworkLayout::pack(const Weights& weights, std::span<float> packed) const {
  for_each_parameter(
      *this, [&](const std::string& name, int) -> auto& { return find_tensor(weights, name); },
      [&](float value, size_t index) { packed[index] = value; });
}

Weights NetworkLayout::unpack(std::span<const float> packed) const {
  Weights weights = architecture.zero_weights();
  for_each_parameter(
      *this, [&](const std::string&, int place) -> auto& { return weights[place]; },
      [&](float& value, size_t index) { value = packed[index]; });
  return weights;
}

}  // namespace qrush::cpu
