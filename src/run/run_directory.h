#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

#include "io/file.h"
#include "qrush/config.h"

namespace qrush {

inline constexpr std::string_view kConfigFile = "config.toml";
inline constexpr std::string_view kEpisodesFile = "episodes.csv";
inline constexpr std::string_view kEventsFile = "events.out.tfevents.0.qrush";
inline constexpr std::string_view kSummaryFile = "summary.json";
inline constexpr std::string_view kLastModelFile = "model.safetensors";
inline constexpr std::string_view kBestModelFile = "best.safetensors";
inline constexpr std::string_view kCheckpointFile = "checkpoint.qrush";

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
