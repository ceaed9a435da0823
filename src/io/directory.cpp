#include "io/directory.h"

#include <dirent.h>
#include <sys/stat.h>
#include <unistd.h>

#include <memory>

#include "base/text.h"

namespace qrush {

namespace fs = std::filesystem;

Directory::Directory(fs::path path, const fs::path& base)
    : opened_as_(std::move(path)),
      descriptor_(open((base / opened_as_).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
  if (descriptor_ < 0) throw_system_error("open", opened_as_);
}

Directory::~Directory() { close(descriptor_); }

fs::path Directory::path() const {
  if (is_at(opened_as_)) return opened_as_;
  std::error_code unknown;
  const fs::path now = fs::read_symlink(formatted("/proc/self/fd/{}", descriptor_), unknown);
  return unknown ? opened_as_ : now;
}

bool Directory::is_at(const fs::path& path) const {
  struct stat own{};
  struct stat other{};
  return fstat(descriptor_, &own) == 0 && stat(path.c_str(), &other) == 0 &&
         own.st_dev == other.st_dev && own.st_ino == other.st_ino;
}

bool Directory::has(std::string_view name) const {
  struct stat status{};
  return fstatat(descriptor_, std::string(name).c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0;
}

std::vector<std::string> Directory::names() const {
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(
      fdopendir(openat(descriptor_, ".", O_RDONLY | O_CLOEXEC)), closedir);
  if (!listing) throw_system_error("read", opened_as_);
  std::vector<std::string> names;
  while (const dirent* entry = readdir(listing.get())) names.emplace_back(entry->d_name);
  return names;
}

void Directory::remove(std::string_view name) const {
  unlinkat(descriptor_, std::string(name).c_str(), 0);
}

}  // namespace qrush
