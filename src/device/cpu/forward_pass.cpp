#include "device/cpu/forward_pass.h"

#include <cstring>
#include <utility>

#include "device/cpu/sharing.h"

namespace qrush::cpu {
namespace {

// A sparse layer looks only where its input has a bit. Without a ReLU, a zero too has a gradient.
void set_every_mask(const FeatureMap& map) {
  for (const Band& band : map.bands) {
    for (int i = 0; i < band.row_count * map.grid.blocks(); ++i) {
      band.masks[i] = map.grid.block_mask(i % map.grid.blocks());
    }
  }
}

}  // namespace

std::span<const float> ForwardPass::forward(Observations observations) {
  const NetworkLayout& layout = engine_.layout;
  const size_t output_count = layout.architecture.output_count();
  batch_ = static_cast<int>(observations.size()) / layout.architecture.input.frames;
  if (batch_ == 0) return {};
  if (batch_ > capacity_) reserve(batch_);

  observations_ = observations;
  layout.architecture.input.pixels ? load_pixels() : load_floats(maps_.front());
  for (size_t i = 0; i < layout.layers.size(); ++i) {
    const LayerView view = layer(i);
    engine_.layers[i]->forward(view, *this);
    if (!view.layout.relu && view.layout.has_sparse_reader) set_every_mask(view.output);
  }

  const FeatureMap& head = maps_.back();
  const size_t row_floats = head.grid.row_floats();
  for (int row = 0; row < batch_; ++row) {
    copy_floats(&head.bands[0].values[row * row_floats], output_count,
                &outputs_[row * output_count]);
  }
  return outputs_.first(batch_ * output_count);
}

void ForwardPass::reserve(int batch) {
  capacity_ = 0;
  arena_ = Arena();
  const std::vector<LayerLayout>& layouts = engine_.layout.layers;
  maps_ = {allocate_feature_map(layouts.front().input, batch, false, arena_)};
  for (size_t i = 0; i < layouts.size(); ++i) {
    maps_.push_back(allocate_feature_map(layouts[i].output, batch, with_gradients_, arena_));
    maps_.back().rectified = layouts[i].relu;
    for (int y = 0; Band& band : maps_.back().bands) {
      engine_.layers[i]->allocate(layer(i), y++, band, arena_);
    }
  }
  outputs_ = arena_.take<float>(static_cast<size_t>(batch) * maps_.back().grid.channels);
  scratches_.clear();
  for (int thread = 0; thread < engine_.pool.threads(); ++thread) {
    scratches_.emplace_back(engine_.layout, batch, with_gradients_, arena_);
  }
  capacity_ = batch;
}

void ForwardPass::load_pixels() {
  const LayerLayout& first = engine_.layout.layers.front();
  engine_.for_each(first.input.height, first.worth_sharing(batch_), [&](int y) {
    Band& band = maps_.front().bands[y];
    share_cells(engine_.layout.architecture.input, first, observations_, y, band, scratch());
    engine_.kernels.load_cells(first, scratch(), engine_.input_scaling.pixel_gain, band);
    engine_.kernels.mask_nonzeros(first.input, band.values.data(), band);
  });
}

void ForwardPass::load_floats(const FeatureMap& map) const {
  const Input& input = engine_.layout.architecture.input;
  const InputScaling& scaling = engine_.input_scaling;
  const Grid& grid = map.grid;
  const size_t row_floats = grid.row_floats();
  const int frame_floats = input.frame_floats();
  Band& band = map.bands[0];
  band.row_count = batch_;
  for (int row = 0; row < batch_; ++row) {
    band.rows[row] = row;
    float* const values = &band.values[row * row_floats];
    for (int frame = 0; frame < input.frames; ++frame) {
      const uint8_t* floats = observations_[row * input.frames + frame] + input.floats_offset_bytes;
      for (int i = frame * frame_floats, end = i + frame_floats; i < end; ++i) {
        float value = 0;
        std::memcpy(&value, std::exchange(floats, floats + sizeof(float)), sizeof(float));
        values[i] = (value - scaling.centres[i]) * scaling.gains[i];
      }
    }
  }
  const FlushDenormals flush;
  engine_.kernels.mask_nonzeros(grid, band.values.data(), band);
}

}  // namespace qrush::cpu
