#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "io/file.h"
#include "os/files.h"

namespace qrush {

/// An open directory. It stays the same one if it is renamed, or if the working directory changes.
class Directory {
 public:
  /// `path` is relative to `base`, unless it is absolute.
  explicit Directory(const std::filesystem::path& path, const std::filesystem::path& base = {});

  /// The path that it was opened by while that still leads to it, and else where it is now.
  std::filesystem::path path() const;
  const os::OpenDirectory& handle() const { return open_; }

  FilePath operator/(std::string_view name) const { return {open_.route() / name, path() / name}; }
  bool has(std::string_view name) const;
  std::vector<std::string> names() const;
  /// Does nothing if it cannot.
  void remove(std::string_view name) const;

 private:
  std::filesystem::path opened_as_;
  os::OpenDirectory open_;
};

}  // namespace qrush
