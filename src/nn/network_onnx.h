#pragma once

#include "nn/architecture.h"
#include "nn/onnx_graph.h"

namespace qrush {

/// Adds a network's operations to `graph`, and returns its outputs as [batch][output]. `images` is
/// [batch][channel][y][x] and `floats` is [batch][number]; each counts only if the input has any.
OnnxGraph::Value add_network(OnnxGraph& graph, const Architecture& architecture,
                             const Weights& weights, const OnnxGraph::Value& images,
                             OnnxGraph::Value floats);

}  // namespace qrush
