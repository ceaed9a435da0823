#pragma once

#include <cstdint>
#include <filesystem>

namespace qrush {

/// The cores that this process may keep busy: its affinity mask, capped by a container's quota.
/// `root` stands for the file system's root, for tests.
int available_cores(const std::filesystem::path& root = "/");

/// The memory that this process could still take without swapping, or passing a limit of its own or
/// of any control group above it.
uint64_t available_memory_bytes(const std::filesystem::path& root = "/");

}  // namespace qrush
