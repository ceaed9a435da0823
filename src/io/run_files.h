#pragma once

#include <string_view>

// The names of the files in a run directory.

namespace qrush {

inline constexpr std::string_view kConfigFile = "config.toml";
inline constexpr std::string_view kEpisodesFile = "episodes.csv";
inline constexpr std::string_view kMetricsFile = "metrics.csv";
inline constexpr std::string_view kEventsFile = "events.out.tfevents.0.qrush";
inline constexpr std::string_view kSummaryFile = "summary.json";
inline constexpr std::string_view kLastModelFile = "model.safetensors";
inline constexpr std::string_view kBestModelFile = "best.safetensors";
inline constexpr std::string_view kCheckpointFile = "checkpoint.qrush";
inline constexpr std::string_view kInitialModelFile = "init.safetensors";
inline constexpr std::string_view kPlayFile = "play.npz";
inline constexpr std::string_view kLockFile = ".lock";

}  // namespace qrush
