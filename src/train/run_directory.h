#pragma once

#include <filesystem>
#include <memory>
#include <vector>

#include "io/directory.h"
#include "io/directory_lock.h"
#include "io/run_files.h"
#include "qrush/config.h"

namespace qrush {

/// One run's directory, and the sole right to write it.
class RunDirectory : public Directory {
 public:
  /// Begins a run with `config` in `path`, or in a new directory under runs/ if that is empty. Both
  /// are relative to `base`. Throws UsageError if `path` holds a run. A failure leaves nothing
  /// behind.
  static std::unique_ptr<RunDirectory> create(const std::filesystem::path& path,
                                              const std::filesystem::path& base,
                                              const Config& config);

  /// Throws UsageError if `path` holds no run, or if it is being written.
  static RunDirectory open(const std::filesystem::path& path);

  const DirectoryLock& lock() const { return lock_; }

  void write_config(const Config& config) const;

  /// Undoes `create`, for a run that has nothing but its settings and logs.
  static void discard(std::unique_ptr<RunDirectory> directory);

 private:
  RunDirectory(const std::filesystem::path& path, const std::filesystem::path& base)
      : Directory(path, base) {}

  DirectoryLock lock_{*this};
  /// The directories that `create` made, outermost first.
  std::vector<std::filesystem::path> made_;
  bool copies_init_ = false;
};

}  // namespace qrush
