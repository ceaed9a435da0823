#include "nn/onnx_graph.h"

#include <protozero/pbf_writer.hpp>

#include "base/text.h"

namespace qrush {
namespace {

using protozero::pbf_writer;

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
  pbf_writer(graph_).add_string(kGraphName, "qrush");

  std::string bytes;
  pbf_writer model(bytes);
  model.add_int64(kModelIrVersion, kOnnxIrVersion);
  model.add_string(kModelProducer, "qrush");
  model.add_message(kModelGraph, graph_);
  {  // A nested message is complete when its writer ends.
    pbf_writer operator_set(model, kModelOperatorSet);
    operator_set.add_string(kOperatorSetDomain, "");
    operator_set.add_int64(kOperatorSetVersion, kOnnxOperatorSet);
  }
  return bytes;
}

void OnnxGraph::add_node(const char* operation, const std::vector<Value>& inputs,
                         const Value& output, const std::vector<Attribute>& attributes) {
  pbf_writer graph(graph_);
  pbf_writer node(graph, kGraphNode);
  for (const Value& value : inputs) node.add_string(kNodeInput, value);
  node.add_string(kNodeOutput, output);
  node.add_string(kNodeOperation, operation);
  for (const auto& [name, values, single] : attributes) {
    pbf_writer attribute(node, kNodeAttribute);
    attribute.add_string(kAttributeName, name);
    for (const int64_t value : values)
      attribute.add_int64(single ? kAttributeInt : kAttributeInts, value);
    attribute.add_enum(kAttributeType, single ? kTypeInt : kTypeInts);
  }
}

void OnnxGraph::add_initializer(const Value& name, Type type, const Integers& shape,
                                std::span<const std::byte> data) {
  pbf_writer graph(graph_);
  pbf_writer tensor(graph, kGraphInitializer);
  for (const int64_t extent : shape) tensor.add_int64(kTensorDims, extent);
  tensor.add_enum(kTensorType, static_cast<int>(type));
  tensor.add_string(kTensorName, name);
  tensor.add_bytes(kTensorRawData, reinterpret_cast<const char*>(data.data()), data.size());
}

void OnnxGraph::add_port(int field, const Value& name, Type type, const Integers& shape) {
  pbf_writer graph(graph_);
  pbf_writer port(graph, field);
  port.add_string(kPortName, name);
  pbf_writer port_type(port, kPortType);
  pbf_writer tensor_type(port_type, kTypeTensor);
  tensor_type.add_enum(kTensorTypeElement, static_cast<int>(type));
  pbf_writer dims(tensor_type, kTensorTypeShape);
  pbf_writer(dims, kShapeDim).add_string(kDimParameter, "batch");
  for (const int64_t extent : shape) pbf_writer(dims, kShapeDim).add_int64(kDimValue, extent);
}

}  // namespace qrush
