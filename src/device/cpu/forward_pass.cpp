#include "device/cpu/forward_pass.h"

#include "device/cpu/sharing.h"

namespace qrush::cpu {

std::span<const float> ForwardPass::forward(Observations observations) {
  const NetworkLayout& layout = engine_.layout;
  const size_t output_count = layout.architecture.output_count();
  batch_ = static_cast<int>(observations.size()) / layout.architecture.input.frames;
  if (batch_ == 0) return {};
  if (batch_ > capacity_) reserve(batch_);

  layout.architecture.input.pixels ? load_pixels(observations) : load_floats(observations);
  for (size_t i = 0; i < layout.layers.size(); ++i) run_layer(layer(i));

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
  maps_ = allocate_feature_maps(engine_.layout, batch, with_gradients_, arena_);
  outputs_ = arena_.take<float>(static_cast<size_t>(batch) * maps_.back().grid.channels);
  scratches_.clear();
  for (int thread = 0; thread < engine_.pool.threads(); ++thread) {
    scratches_.emplace_back(engine_.layout, batch, with_gradients_, arena_);
  }
  capacity_ = batch;
}

void ForwardPass::load_pixels(Observations observations) {
  const LayerLayout& first = engine_.layout.layers.front();
  engine_.for_each(first.input.height, first.worth_sharing(batch_), [&](int y) {
    Band& band = maps_.front().bands[y];
    share_cells(engine_.layout.architecture.input, first, observations, y, band, scratch());
    engine_.kernels.load_cells(first, scratch(), band);
    engine_.kernels.mask_nonzeros(first.input, band.values.data(), band);
  });
}

void ForwardPass::load_floats(Observations observations) {
  const Input& input = engine_.layout.architecture.input;
  const Grid& grid = maps_.front().grid;
  const size_t row_floats = grid.row_floats();
  Band& band = maps_.front().bands[0];
  band.row_count = batch_;
  for (int row = 0; row < batch_; ++row) {
    band.rows[row] = row;
    for (int frame = 0; frame < input.frames; ++frame) {
      copy_floats(observations[row * input.frames + frame], input.frame.channels,
                  &band.values[row * row_floats + frame * input.frame.channels]);
    }
  }
  const FlushDenormals flush;
  engine_.kernels.mask_nonzeros(grid, band.values.data(), band);
}

void ForwardPass::run_layer(const LayerView& layer) {
  const LayerLayout& layout = layer.layout;
  const bool shared = layout.worth_sharing(batch_);
  const auto share = [&](int y) {
    share_windows(layout, layer.input, batch_, y, layer.output.bands[y], scratch());
  };
  const auto compute = [&](int y, int block) {
    engine_.kernels.forward(layer, engine_.parameters.data(), y, block);
  };
  // A dense layer has one band, so there the threads divide its output blocks instead.
  if (layout.dense) {
    share(0);
    engine_.for_each(layout.output.blocks(), shared, [&](int block) { compute(0, block); });
    return;
  }
  engine_.for_each(layout.output.height, shared, [&](int y) {
    share(y);
    for (int block = 0; block < layout.output.blocks(); ++block) compute(y, block);
  });
}

}  // namespace qrush::cpu
