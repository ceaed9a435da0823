#pragma once

#include <filesystem>
#include <fstream>
#include <string>

#include "os/files.h"

namespace qrush::testing {

/// A directory that is removed with its contents when the test ends.
class TempDir {
 public:
  TempDir() = default;
  ~TempDir() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;

  const std::filesystem::path& path() const { return path_; }

  std::filesystem::path write(const std::string& name, const std::string& contents) const {
    std::filesystem::path file = path_ / name;
    std::filesystem::create_directories(file.parent_path());
    std::ofstream(file, std::ios::binary) << contents;
    return file;
  }

 private:
  std::filesystem::path path_ =
      os::make_unique_directory(std::filesystem::temp_directory_path() / "qrush-").value();
};

}  // namespace qrush::testing
