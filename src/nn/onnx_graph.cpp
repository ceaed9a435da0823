#include "nn/onnx_graph.h"

#include "base/protobuf.h"
#include "base/text.h"

namespace qrush {
namespace {

constexpr int kOnnxIrVersion = 7;
constexpr int kOnnxOperatorSet = 13;

// Field numbers of the messages in onnx.proto.
enum ModelField { kModelIrVersion = 1, kModelProducer = 2, kModelGraph = 7, kModelOperatorSet = 8 };
enum OperatorSetField { kOperatorSetDomain = 1, kOperatorSetVersion = 2 };
enum GraphField {
  kGraphNode = 1,
  kGraphName = 2,
  kGraphInitializer = 5,
  kGraphInput = 11,
  kGraphOutput = 12
};
enum NodeField { kNodeInput = 1, kNodeOutput = 2, kNodeOperation = 4, kNodeAttribute = 5 };
enum AttributeField {
  kAttributeName = 1,
  kAttributeInt = 3,
  kAttributeInts = 8,
  kAttributeType = 20
};
enum AttributeType { kTypeInt = 2, kTypeInts = 7 };
enum TensorField { kTensorDims = 1, kTensorType = 2, kTensorName = 8, kTensorRawData = 9 };
enum PortField { kPortName = 1, kPortType = 2 };
enum TypeField { kTypeTensor = 1 };
enum TensorTypeField { kTensorTypeElement = 1, kTensorTypeShape = 2 };
enum ShapeField { kShapeDim = 1 };
enum DimField { kDimValue = 1, kDimParameter = 2 };

}  // namespace

OnnxGraph::Value OnnxGraph::input(const std::string& name, Type type, const Integers& shape) {
  add_port(kGraphInput, name, type, shape);
  return name;
}

OnnxGraph::Value OnnxGraph::constant(const Tensor& tensor) {
  add_initializer(tensor.name, Type::kFloat, tensor.shape, std::as_bytes(std::span(tensor.values)));
  return tensor.name;
}

OnnxGraph::Value OnnxGraph::constant(const Integers& list) {
  Value name = formatted("list_{}", ++unnamed_values_);
  add_initializer(name, Type::kInt64, {std::ssize(list)}, std::as_bytes(std::span(list)));
  return name;
}

OnnxGraph::Value OnnxGraph::apply(const char* operation, const std::vector<Value>& inputs,
                                  const std::vector<Attribute>& attributes) {
  Value output = formatted("{}_{}", operation, ++unnamed_values_);
  add_node(operation, inputs, output, attributes);
  return output;
}

std::string OnnxGraph::finish(const std::string& name, const Value& result, const Integers& shape) {
  add_node("Identity", {result}, name, {});
  add_port(kGraphOutput, name, Type::kFloat, shape);
  using protobuf::bytes, protobuf::integer;
  return integer(kModelIrVersion, kOnnxIrVersion) + bytes(kModelProducer, "qrush") +
         bytes(kModelGraph, graph_ + bytes(kGraphName, "qrush")) +
         bytes(kModelOperatorSet,
               bytes(kOperatorSetDomain, "") + integer(kOperatorSetVersion, kOnnxOperatorSet));
}

void OnnxGraph::add_node(const char* operation, const std::vector<Value>& inputs,
                         const Value& output, const std::vector<Attribute>& attributes) {
  using protobuf::bytes, protobuf::integer;
  std::string node;
  for (const Value& value : inputs) node += bytes(kNodeInput, value);
  node += bytes(kNodeOutput, output) + bytes(kNodeOperation, operation);
  for (const auto& [name, values, single] : attributes) {
    std::string attribute = bytes(kAttributeName, name);
    for (const int64_t value : values) {
      attribute += integer(single ? kAttributeInt : kAttributeInts, value);
    }
    node +=
        bytes(kNodeAttribute, attribute + integer(kAttributeType, single ? kTypeInt : kTypeInts));
  }
  graph_ += bytes(kGraphNode, node);
}

void OnnxGraph::add_initializer(const Value& name, Type type, const Integers& shape,
                                std::span<const std::byte> data) {
  using protobuf::bytes, protobuf::integer;
  std::string tensor;
  for (const int64_t extent : shape) tensor += integer(kTensorDims, extent);
  tensor += integer(kTensorType, static_cast<int>(type)) + bytes(kTensorName, name);
  tensor += bytes(kTensorRawData, {reinterpret_cast<const char*>(data.data()), data.size()});
  graph_ += bytes(kGraphInitializer, tensor);
}

void OnnxGraph::add_port(int field, const Value& name, Type type, const Integers& shape) {
  using protobuf::bytes, protobuf::integer;
  std::string dims = bytes(kShapeDim, bytes(kDimParameter, "batch"));
  for (const int64_t extent : shape) dims += bytes(kShapeDim, integer(kDimValue, extent));
  const std::string tensor_type =
      integer(kTensorTypeElement, static_cast<int>(type)) + bytes(kTensorTypeShape, dims);
  graph_ +=
      bytes(field, bytes(kPortName, name) + bytes(kPortType, bytes(kTypeTensor, tensor_type)));
}

}  // namespace qrush
