#pragma once

#include <filesystem>
#include <memory>

#include "io/checkpoint_file.h"
#include "qrush/config.h"
#include "qrush/env.h"

namespace qrush {

/// A verified checkpoint of any format, read as far as the settings, which the rest depends on.
class OpenCheckpoint {
 public:
  explicit OpenCheckpoint(const std::filesystem::path& path);

  /// Calls `restore`, once, with the other sections of a run on environments like `spec`.
  void read(const EnvSpec& spec, const std::function<void(Sections&)>& restore);

  Config config;

 private:
  CheckpointStream stream_;
};

/// Writes the settings, and the sections that `save` gives.
void save_checkpoint(const FilePath& path, const Config& config,
                     const std::function<void(Sections&)>& save);

}  // namespace qrush
