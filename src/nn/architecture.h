#pragma once

#include <string>
#include <vector>

#include "nn/operation.h"
#include "nn/weights.h"

namespace qrush {

/// What a network reads: `frames` frames, stacked along their channels.
struct Input {
  int frame_floats() const { return pixels ? numbers_beside_image : frame.channels; }
  size_t frame_bytes() const {
    const size_t floats_bytes = frame_floats() * sizeof(float);
    return floats_bytes > 0 ? floats_offset_bytes + floats_bytes
                            : frame.channels * static_cast<size_t>(frame.positions());
  }

  /// Bytes; otherwise floats. InputScaling says what the network makes of either.
  bool pixels = false;
  int frames = 1;
  Shape frame;
  /// As in EnvSpec.
  int numbers_beside_image = 0;
  size_t floats_offset_bytes = 0;
};

/// A network as a list of operations, the last of which gives its outputs as a vector. Each device
/// runs this list, and the model file and the ONNX export follow it.
struct Architecture {
  static constexpr int64_t kMaxParameters = 200'000'000;

  /// Appends an operation. `name` is for one that has parameters. Throws UsageError if its window
  /// does not fit its input, or the network grows beyond kMaxParameters.
  ValueId add(OperationKind kind, std::vector<ValueId> inputs, std::string name = {});
  ValueId add_dense(int units, ValueId from, std::string name);

  Shape shape(ValueId value) const;
  /// The places in `operations` of those that read `value`, in order.
  std::vector<int> readers(ValueId value) const;

  /// Backward, an input's last reader comes first and sets its gradient. The others add to it.
  bool adds_to_gradient(int operation, size_t input_number) const;

  int output_count() const { return operations.back().output.channels; }
  int64_t parameter_count() const;

  /// Of one observation's forward pass, if nothing were shared or skipped.
  int64_t multiply_adds() const;

  /// Every tensor, named and shaped, filled with zeros.
  Weights zero_weights() const;

  /// Throws Error unless `weights` has exactly this network's tensors, all finite.
  void check(const Weights& weights) const;

  Input input;
  std::vector<Operation> operations{};
};

}  // namespace qrush
