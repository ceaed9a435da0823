#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "io/file.h"

namespace qrush {

/// An open directory. It stays the same one if it is renamed, or if the working directory changes.
class Directory {
 public:
  /// `path` is relative to `base`, unless it is absolute.
  explicit Directory(std::filesystem::path path, const std::filesystem::path& base = {});
  Directory(const Directory&) = delete;
  Directory& operator=(const Directory&) = delete;
  ~Directory();

  /// The path that it was opened by while that still leads to it, and else where it is now.
  std::filesystem::path path() const;
  bool is_at(const std::filesystem::path& path) const;
  int descriptor() const { return descriptor_; }

  FilePath operator/(std::string_view name) const { return {descriptor_, name, path() / name}; }
  bool has(std::string_view name) const;
  std::vector<std::string> names() const;
  /// Does nothing if it cannot.
  void remove(std::string_view name) const;

 private:
  std::filesystem::path opened_as_;
  int descriptor_;
};

}  // namespace qrush
