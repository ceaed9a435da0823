#pragma once

#include <string>

#include "io/model_file.h"
#include "qrush/config.h"

namespace qrush {

/// The bytes of an ONNX file that maps "observations" to "q_values", as QPass does.
std::string onnx_model(const Config& config, const ModelFile& model);

}  // namespace qrush
