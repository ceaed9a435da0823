#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "io/file.h"
#include "nn/weights.h"
#include "qrush/env.h"

namespace qrush {

inline constexpr int kModelVersion = 1;

/// All that is needed to act, as a safetensors file holds it.
struct ModelFile {
  std::string settings_toml;
  EnvSpec spec;
  /// For each action of `spec`, the number that the environment is known to give it elsewhere.
  std::vector<int> action_numbers;
  /// The steps that the network was trained for.
  int64_t steps = 0;
  Weights weights;
  /// The spaces of a Gymnasium environment, or empty.
  std::string spaces_json{};

  bool operator==(const ModelFile&) const = default;
};

/// One observation as the environment gives it.
struct ObservationLayout {
  int64_t planes_per_channel() const {
    return codes.empty() ? 1 : std::ssize(codes) + (other_codes ? 1 : 0);
  }

  std::vector<int64_t> shape;
  /// Otherwise floats.
  bool bytes = false;
  /// An image's last three axes are height, width and channel.
  bool channels_last = false;
  /// As in qrush._spaces.Part.
  std::vector<int> codes{};
  bool other_codes = false;
};

/// Vectors that the setting `history` has `stacked` get an axis for it. Throws Error if the model's
/// spaces do not agree with its spec.
ObservationLayout observation_layout(const ModelFile& model, bool stacked);

void write_model_file(const FilePath& path, const ModelFile& model);

/// `path`, or if that is a run's directory, its best model. Throws UsageError if there is none.
std::filesystem::path find_model_file(const std::filesystem::path& path);

/// Throws Error unless the file is whole, qrush's own, and of a version that this build knows.
ModelFile read_model_file(const FilePath& path);

}  // namespace qrush
