#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

#include "io/file.h"
#include "io/run_files.h"
#include "qrush/config.h"

namespace qrush {

/// The sole right to write one run's directory.
class RunDirectory {
 public:
  /// Begins a run with `config` in `path`, or in a new directory under runs/ if that is empty.
  /// Throws UsageError if `path` holds a run. A failure leaves nothing behind.
  static RunDirectory create(const std::filesystem::path& path, const Config& config);

  /// Throws UsageError if `path` holds no run, or if another process is writing it.
  static RunDirectory open(const std::filesystem::path& path);

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(std::string_view name) const { return path_ / name; }
  bool has(std::string_view name) const;

  void write_config(const Config& config) const;

  /// Undoes `create`, for a run that has nothing but its settings and logs.
  void discard() const;

 private:
  explicit RunDirectory(const std::filesystem::path& path);

  std::filesystem::path path_;
  File lock_;
  /// What `create` made, outermost first.
  std::vector<std::filesystem::path> made_;
};

}  // namespace qrush
