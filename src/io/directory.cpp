#include "io/directory.h"

namespace qrush {

namespace fs = std::filesystem;

Directory::Directory(const fs::path& path, const fs::path& base) try
    : opened_as_(path), open_(base / path) {
} catch (const std::system_error& error) {
  throw_system_error("open", path, error.code());
}

fs::path Directory::path() const {
  std::error_code unknown;
  return fs::equivalent(opened_as_, open_.route(), unknown) ? opened_as_ : open_.location();
}

bool Directory::has(std::string_view name) const {
  std::error_code ignored;
  return fs::exists(fs::symlink_status(open_.route() / name, ignored));
}

std::vector<std::string> Directory::names() const {
  std::error_code error;
  std::vector<std::string> names;
  for (const fs::directory_entry& entry : fs::directory_iterator(open_.route(), error)) {
    names.push_back(entry.path().filename().string());
  }
  if (error) throw_system_error("read", opened_as_, error);
  return names;
}

void Directory::remove(std::string_view name) const {
  std::error_code ignored;
  fs::remove(open_.route() / name, ignored);
}

}  // namespace qrush
