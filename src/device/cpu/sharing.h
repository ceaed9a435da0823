#pragma once

#include <bit>

#include "device/cpu/feature_map.h"
#include "nn/observations.h"

// Frames in a batch are mostly the same picture. These functions find what is the same, so that
// the kernels compute each distinct thing once. They compare contents; a hash only says where to
// look.

namespace qrush::cpu {

/// Sparse enough that few repeats go unseen, which costs time but never changes a value.
inline size_t hash_table_size(size_t keys) { return std::bit_ceil(keys) * 4; }

/// The bytes from one cell's pixels to the next in Band::keys.
inline int cell_key_bytes(const LayerLayout& first) { return round_up(first.input.channels, 8); }

/// Gives each distinct cell of pixels in line `y` a row of `band`. The pixels of a row are then
/// the key that `scratch.row_keys` names.
void share_cells(const Input& input, const LayerLayout& first, Observations observations, int y,
                 Band& band, const Scratch& scratch);

// Each of these gives the rows of output band `y`, and says what they are computed from.

/// A row for each distinct window of input rows; fills the band's `taps`.
void share_products(const LayerView& layer, int batch, int y, const Scratch& scratch);

/// The same, but fills the band's `windows`.
void share_windows(const LayerView& layer, int batch, int y, const Scratch& scratch);

/// A row for each distinct pair of the two inputs' rows, which go to the band's `windows`.
void share_pairs(const LayerView& layer, int batch, int y, const Scratch& scratch);

}  // namespace qrush::cpu
