#pragma once

#include "nn/architecture.h"
#include "nn/onnx_graph.h"

namespace qrush {

/// Adds a network's operations to `graph`, and returns its outputs as [batch][output]. `input` is
/// [batch][channel], followed for an image by [y][x].
OnnxGraph::Value add_network(OnnxGraph& graph, const Architecture& architecture,
                             const Weights& weights, const OnnxGraph::Value& input);

}  // namespace qrush
