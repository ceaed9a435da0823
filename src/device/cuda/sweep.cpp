#include "device/cuda/sweep.h"

#include <algorithm>
#include <climits>

namespace qrush::cuda {
namespace {

int positions(const Shape& map, int batch) {
  const int64_t count = int64_t{batch} * map.height * map.width;
  if (count > INT_MAX)
    throw UsageError("a batch of such large images is beyond cuBLAS; reduce batch_size");
  return static_cast<int>(count);
}

}  // namespace

Sweep::Sweep(Gpu& gpu, const Layout& layout, int max_batch, bool with_gradients)
    : gpu_(gpu), layout_(layout) {
  size_t most_patch_gradients = 0;
  for (const Geometry& layer : layout.layers) {
    const size_t rows = positions(layer.output, max_batch);
    const size_t outputs = rows * layer.output.channels;
    if (with_gradients && !layers_.empty()) {
      most_patch_gradients = std::max(most_patch_gradients, rows * layer.columns);
    }
    layers_.push_back(
        {{gpu, rows * layer.columns}, {gpu, outputs}, {gpu, with_gradients ? outputs : 0}});
  }
  patch_gradients_ = {gpu, most_patch_gradients};
}

void Sweep::forward(Lane lane, const float* parameters, const uint8_t* frames,
                    size_t frame_stride_bytes, int batch) const {
  for (size_t i = 0; i < layers_.size(); ++i) {
    const Geometry& layer = layout_.layers[i];
    const int rows = positions(layer.output, batch);
    float* patches = layers_[i].patches.data();
    const Kernel cut = i == 0 ? Kernel(CutFrames{layer, layout_.architecture.input, frames,
                                                 frame_stride_bytes, patches})
                              : Kernel(CutPatches{layer, layers_[i - 1].outputs.data(), patches});
    gpu_.launch(lane, cut, rows, layer.columns);
    gpu_.multiply(lane, {{patches},
                         {parameters + layout_.first_floats[i], true},
                         layers_[i].outputs.data(),
                         rows,
                         layer.columns,
                         layer.output.channels});
  }
}

void Sweep::backward(const float* parameters, int batch, float* gradients) const {
  for (size_t i = layers_.size(); i-- > 0;) {
    const Geometry& layer = layout_.layers[i];
    const int rows = positions(layer.output, batch);
    const int units = layer.output.channels;
    const size_t first = layout_.first_floats[i];
    const float* slopes = layers_[i].gradients.data();
    // The layers below need nothing from the weights' gradient, so it is found beside them.
    gpu_.follow(Lane::kSide, Lane::kMain);
    gpu_.multiply(Lane::kSide, {{slopes, true},
                                {layers_[i].patches.data()},
                                gradients + first,
                                units,
                                rows,
                                layer.columns});
    if (i == 0) break;
    gpu_.multiply(
        Lane::kMain,
        {{slopes}, {parameters + first}, patch_gradients_.data(), rows, units, layer.columns});
    const LayerMemory& below = layers_[i - 1];
    gpu_.launch(
        Lane::kMain,
        FoldPatches{layer, patch_gradients_.data(), below.outputs.data(), below.gradients.data()},
        positions(layer.input, batch), layer.input.channels);
  }
  gpu_.follow(Lane::kMain, Lane::kSide);
}

}  // namespace qrush::cuda
