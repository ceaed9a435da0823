#pragma once

#include <cstdint>

#include "device/cpu/feature_map.h"
#include "device/stored_state.h"
#include "math/optimizers.h"

namespace qrush::cpu {

/// Names a tile of a layer's weights.
struct TileIndex {
  int tap;
  int input_block;
  int output_block;
};

/// Consecutive rows of parameters, with their optimiser state.
struct ParameterRows {
  int count;
  int width;
  float* weights;
  float* means;
  float* squares;
  /// For each row, the optimiser steps since it last had a gradient.
  uint32_t* idle_steps;
};

/// The noise factors of consecutive rows of parameters, and of their columns.
struct NoiseFactors {
  const float* rows;
  const float* columns;
};

/// The arithmetic of sparse layers and of the optimiser, compiled for each instruction set.
/// `parameters` is the packed array of the whole network.
struct Kernels {
  /// Fills the values and masks of a band from the cells that share_cells left in `scratch`.
  void (*load_cells)(const LayerLayout& first, const Scratch& scratch, float gain, Band& band);

  /// Fills the masks of a band from `rows`, its values or gradients.
  void (*mask_nonzeros)(const Grid& grid, const float* rows, Band& band);

  /// Puts a band's values through a ReLU, and fills its masks.
  void (*rectify)(const Grid& grid, const Band& band);

  /// Zeroes a band's gradients wherever its values are zero.
  void (*gate)(const Grid& grid, const Band& band);

  /// Computes one block of the values and masks of output band `y`.
  void (*forward)(const LayerView& layer, const float* parameters, int y, int output_block);

  /// Computes one block of the gradients of input band `y`, where its ReLUs were open.
  void (*input_gradient)(const LayerView& layer, const float* parameters, int y, int input_block,
                         const Scratch& scratch);

  /// Writes the rows of a tile's gradient that met a non-zero input, and returns their mask.
  uint64_t (*weight_gradient)(const LayerView& layer, TileIndex tile, float* gradient);

  void (*bias_gradient)(const LayerView& layer, int output_block, float* gradient);

  /// Over the rows in `row_mask`, each of `width` floats, a multiple of 8.
  float (*sum_of_squares)(const float* rows, uint64_t row_mask, int width);

  /// Steps `rows` by `scale * gradient`, which is zero outside `row_mask`.
  void (*optimize)(const OptimizerStep& step, const float* gradient, uint64_t row_mask, float scale,
                   const ParameterRows& rows);

  /// Brings the moments of sleeping rows up to date, and counts all rows as just used.
  void (*wake)(const OptimizerStep& step, const ParameterRows& rows);

  /// result = offsets + values * noise, over `count` rows. `offsets` may be null, for zeros.
  void (*apply_noise)(const float* offsets, const float* values, NoiseFactors noise, int count,
                      int width, float* result);

  /// target += tau * (source - target)
  void (*blend)(const float* source, float tau, size_t count, float* target);
};

/// The kernels for the best instruction set that this machine has.
const Kernels& best_kernels();

}  // namespace qrush::cpu
