#include "os/files.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <map>
#include <mutex>

#include "os/posix/system.h"

namespace qrush::os {

namespace fs = std::filesystem;

namespace {

/// The files of locks. A forked child closes them, since it would otherwise share the locks.
class LockedFiles {
 public:
  static int open(FileLock* lock, const fs::path& path) {
    [[maybe_unused]] static const int registered =
        pthread_atfork([] { mutex_.lock(); }, [] { mutex_.unlock(); }, close_all_in_child);
    const std::scoped_lock guard(mutex_);
    return files_[lock] = checked(::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
  }

  static void close(FileLock* lock) {
    const std::scoped_lock guard(mutex_);
    const auto entry = files_.extract(lock);
    if (!entry) return;
    flock(entry.mapped(), LOCK_UN);  // A child that is about to run a program still has it open.
    ::close(entry.mapped());
  }

 private:
  static void close_all_in_child() {
    for (const auto& [lock, file] : files_) ::close(file);
    files_.clear();
    mutex_.unlock();
  }

  static inline std::mutex mutex_;
  static inline std::map<FileLock*, int> files_;
};

}  // namespace

std::FILE* open_stream(const fs::path& path, char mode) {
  return std::fopen(path.c_str(), std::string{mode, 'e'}.c_str());
}

std::optional<uint64_t> size_bytes(std::FILE* stream) {
  struct stat status{};
  if (fstat(fileno(stream), &status) != 0) return std::nullopt;
  return status.st_size;
}

bool seek(std::FILE* stream, uint64_t offset) {
  return fseeko(stream, static_cast<off_t>(offset), SEEK_SET) == 0;
}

bool cut(std::FILE* stream, uint64_t size_bytes) {
  return ftruncate(fileno(stream), static_cast<off_t>(size_bytes)) == 0;
}

bool sync(std::FILE* stream) {
#ifdef F_FULLFSYNC  // macOS's fsync stops at the disk's own cache.
  if (fcntl(fileno(stream), F_FULLFSYNC) == 0) return true;
#endif
  return fsync(fileno(stream)) == 0;
}

bool replace(const fs::path& from, const fs::path& to) {
  return std::rename(from.c_str(), to.c_str()) == 0;
}

bool touch(const fs::path& path) {
  if (utimensat(AT_FDCWD, path.c_str(), nullptr, 0) == 0) return true;
  if (errno == ESTALE) errno = ENOENT;  // Another machine has deleted it.
  return false;
}

std::optional<fs::path> make_unique_directory(const fs::path& beginning) {
  std::string pattern = beginning.string() + "XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) return std::nullopt;
  return pattern;
}

OpenDirectory::OpenDirectory(const fs::path& path)
    : opened_at_(fs::absolute(path)),
      number_(checked(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC))) {}

OpenDirectory::~OpenDirectory() { close(number_); }

FileLock::FileLock(const fs::path& path) : file_(LockedFiles::open(this, path)) {
  if (flock(static_cast<int>(file_), LOCK_EX | LOCK_NB) == 0) return;
  state_ = errno == EWOULDBLOCK ? State::kRefused : State::kUnsupported;
}

FileLock::~FileLock() { LockedFiles::close(this); }

}  // namespace qrush::os
