#pragma once

#include "nn/networks.h"

namespace qrush::testing {

/// The network that `config` describes, for any input and number of outputs.
inline Architecture network_of(const Config& config, const Input& input, int outputs) {
  const EnvSpec spec{.kind = input.pixels ? EnvSpec::Kind::kImage : EnvSpec::Kind::kVector,
                     .channels = input.frame.channels,
                     .height = input.frame.height,
                     .width = input.frame.width,
                     .history = input.frames,
                     .action_names = std::vector<std::string>(outputs)};
  return build_network(config, spec, config.atoms);
}

/// Convolutions and dense layers, each with a ReLU, and a linear head.
inline Architecture plain_network(const Input& input, const std::vector<Convolution>& convolutions,
                                  const std::vector<int>& hidden, int outputs) {
  Config config;
  config.convolutions = convolutions;
  config.hidden = hidden;
  return network_of(config, input, outputs);
}

}  // namespace qrush::testing
