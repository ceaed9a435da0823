#pragma once

#include "device/cuda/layer.h"

namespace qrush::cuda {

/// The sum over the actions of one atom of a row that begins with each action's atoms in turn.
QRUSH_HOST_DEVICE inline float sum_over_actions(Matrix<const float> matrix, int row, int atom,
                                                int width, int actions) {
  float sum = 0;
  for (int action = 0; action < actions; ++action) sum += matrix(row, action * width + atom);
  return sum;
}

struct CombineDueling {
  QRUSH_HOST_DEVICE void operator()(int row, int column) const {
    const int width = layer.output.columns / actions;
    const int atom = column % width;
    const float mean =
        sum_over_actions(layer.input, row, atom, width, actions) / static_cast<float>(actions);
    layer.output(row, column) =
        layer.input(row, column) + (layer.input(row, layer.output.columns + atom) - mean);
  }

  LayerView layer;
  int actions;
};

struct SplitDueling {
  QRUSH_HOST_DEVICE void operator()(int row, int column) const {
    const int width = layer.output.columns / actions;
    const float sum = sum_over_actions(layer.slopes, row, column % width, width, actions);
    const bool is_value = column >= layer.output.columns;
    layer.input_gradients.put(
        row, column,
        is_value ? sum : layer.slopes(row, column) - sum / static_cast<float>(actions));
  }

  LayerView layer;
  int actions;
};

void forward(const op::Dueling& dueling, const LayerView& layer, const auto& queue) {
  queue.launch(CombineDueling{layer, dueling.actions}, layer.output_rows, layer.output.columns);
}

void backward(const op::Dueling& dueling, const LayerView& layer, const auto& queue) {
  queue.launch(SplitDueling{layer, dueling.actions}, layer.output_rows, layer.input.columns);
}

}  // namespace qrush::cuda
