#include "device/cuda/sweep.h"

#include <algorithm>
#include <climits>

namespace qrush::cuda {
namespace {

int rows_of(const Shape& map, int batch) {
  const int64_t count = batch * map.positions();
  if (count > INT_MAX)
    throw UsageError("a batch of such large images is beyond cuBLAS; reduce batch_size");
  return static_cast<int>(count);
}

/// One lane, as the layers see it.
struct Queue {
  void launch(const Kernel& kernel, int rows, int columns) const {
    gpu.launch(lane, kernel, rows, columns);
  }
  void reduce(const Reduction& reduction, int groups) const { gpu.reduce(lane, reduction, groups); }
  void multiply(const Product& product) const { gpu.multiply(lane, product); }

  /// For the parameters' gradients, which the layers below need not wait for.
  Queue aside() const {
    gpu.follow(Lane::kSide, lane);
    return {gpu, Lane::kSide};
  }

  Gpu& gpu;
  Lane lane;
};

}  // namespace

// They are loaded with the frames, and have no gradient.
void forward(const op::Numbers&, const LayerView&, const auto& /*queue*/) {}
void backward(const op::Numbers&, const LayerView&, const auto& /*queue*/) {}

Sweep::Sweep(Gpu& gpu, const Layout& layout, int max_batch, bool with_gradients)
    : gpu_(gpu), layout_(layout) {
  const Architecture& architecture = layout.architecture;
  const Shape input = architecture.shape(kInputValue);
  values_.push_back({.values = {gpu, size_t(rows_of(input, max_batch)) * input.channels}});
  size_t most_saved = 0;
  for (size_t i = 0; i < layout.layers.size(); ++i) {
    const Operation& operation = architecture.operations[i];
    const size_t rows = rows_of(operation.output, max_batch);
    const size_t outputs = rows * operation.output.channels;
    const int saved = std::visit(
        [&](const auto& kind) { return saved_floats(kind, layout.layers[i]); }, operation.kind);
    most_saved = std::max(most_saved, rows * saved);
    values_.push_back(
        {{gpu, outputs}, {gpu, with_gradients ? outputs : 0}, {gpu, rows * saved}, saved});
  }
  spare_ = {gpu, with_gradients ? most_saved : 0};
}

LayerView Sweep::view(int index, const float* parameters, int batch, float* gradients) const {
  const Architecture& architecture = layout_.architecture;
  const Operation& operation = architecture.operations[index];
  const Geometry& geometry = layout_.layers[index];
  const size_t first = layout_.first_floats[index];
  const Value& own = values_[index + 1];
  const auto values = [&](size_t input) {
    const ValueId id = operation.inputs[input];
    return Matrix<const float>{values_[id].values.data(), architecture.shape(id).channels};
  };
  const auto sink = [&](size_t input) {
    return GradientSink{{values_[operation.inputs[input]].gradients.data(), values(input).columns},
                        architecture.adds_to_gradient(index, input)};
  };
  const size_t last = operation.inputs.size() - 1;
  return {
      .geometry = geometry,
      .input_rows = rows_of(operation.input, batch),
      .output_rows = rows_of(operation.output, batch),
      .input = values(0),
      .second = values(last),
      .output = {own.values.data(), operation.output.channels},
      .saved = {own.saved.data(), own.saved_columns},
      .parameters = {parameters + first, geometry.columns},
      .slopes = {own.gradients.data(), operation.output.channels},
      .input_gradients = sink(0),
      .second_gradients = sink(last),
      .parameter_gradients = {gradients == nullptr ? nullptr : gradients + first, geometry.columns},
      .spare = {spare_.data(), own.saved_columns}};
}

void Sweep::forward(Lane lane, const float* parameters, const uint8_t* frames,
                    size_t frame_stride_bytes, int batch) const {
  const Architecture& architecture = layout_.architecture;
  const Shape input = architecture.shape(kInputValue);
  const Matrix<float> values{values_.front().values.data(), input.channels};
  gpu_.launch(lane,
              LoadFrames{architecture.input, layout_.scaling, frames, frame_stride_bytes, values},
              rows_of(input, batch), input.channels);
  for (int i = 0; i < std::ssize(architecture.operations); ++i) {
    const LayerView layer = view(i, parameters, batch, nullptr);
    if (architecture.operations[i].is<op::Numbers>()) {
      const Input& whole = architecture.input;
      const Input numbers{.frames = whole.frames, .frame = {whole.frame_floats()}};
      gpu_.launch(lane,
                  LoadFrames{numbers, layout_.scaling, frames + whole.floats_offset_bytes,
                             frame_stride_bytes, layer.output},
                  batch, layer.output.columns);
    }
    std::visit([&](const auto& kind) { cuda::forward(kind, layer, Queue{gpu_, lane}); },
               architecture.operations[i].kind);
  }
}

void Sweep::backward(const float* parameters, int batch, float* gradients) const {
  const std::vector<Operation>& operations = layout_.architecture.operations;
  for (int i = static_cast<int>(operations.size()) - 1; i >= 0; --i) {
    const LayerView layer = view(i, parameters, batch, gradients);
    std::visit([&](const auto& kind) { cuda::backward(kind, layer, Queue{gpu_, Lane::kMain}); },
               operations[i].kind);
  }
  gpu_.follow(Lane::kMain, Lane::kSide);
}

}  // namespace qrush::cuda
