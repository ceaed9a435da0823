#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "nn/weights.h"

namespace qrush {

/// Builds an ONNX model with one input and one output, whose first axis is a batch of any size.
/// Values are known by the names that the methods return.
class OnnxGraph {
 public:
  using Value = std::string;
  using Integers = std::vector<int64_t>;

  /// Numbered as in ONNX's TensorProto.
  enum class Type { kFloat = 1, kUint8 = 2, kInt64 = 7 };

  /// A list of integers, or with `single`, the one integer in it.
  struct Attribute {
    const char* name;
    Integers values;
    bool single = false;
  };

  /// `shape` leaves out the batch.
  Value input(const std::string& name, Type type, const Integers& shape);

  Value constant(const Tensor& tensor);
  Value constant(const Integers& list);

  /// A node of operator set 13.
  Value apply(const char* operation, const std::vector<Value>& inputs,
              const std::vector<Attribute>& attributes = {});

  Value reshape(const Value& x, const Integers& shape) {
    return apply("Reshape", {x, constant(shape)});
  }

  /// From `first` to `end` (exclusive) along the axis after the batch.
  Value columns(const Value& x, int64_t first, int64_t end) {
    return apply("Slice",
                 {x, constant(Integers{first}), constant(Integers{end}), constant(Integers{1})});
  }

  /// The bytes of the file. `result` is float32, and `shape` leaves out its batch.
  std::string finish(const std::string& name, const Value& result, const Integers& shape);

 private:
  void add_node(const char* operation, const std::vector<Value>& inputs, const Value& output,
                const std::vector<Attribute>& attributes);
  void add_initializer(const Value& name, Type type, const Integers& shape,
                       std::span<const std::byte> data);
  void add_port(int field, const Value& name, Type type, const Integers& shape);

  /// The fields of the GraphProto so far.
  std::string graph_;
  int unnamed_values_ = 0;
};

}  // namespace qrush
