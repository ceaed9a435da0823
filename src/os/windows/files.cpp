#include "os/files.h"

#include <io.h>

#include <atomic>
#include <random>

#include "os/windows/system.h"

namespace qrush::os {

namespace fs = std::filesystem;

namespace {

HANDLE open_shared(const fs::path& path, DWORD access, DWORD disposition) {
  return CreateFileW(path.c_str(), access, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
                     nullptr, disposition, FILE_ATTRIBUTE_NORMAL, nullptr);
}

bool with_errno(bool succeeded) {
  if (!succeeded) errno = last_error().value();
  return succeeded;
}

// Nobody else can read a locked range, so it lies where the file has nothing.
OVERLAPPED locked_range() {
  OVERLAPPED range{};
  range.OffsetHigh = 1;
  return range;
}

}  // namespace

std::FILE* open_stream(const fs::path& path, char mode) {
  if (std::error_code ignored; fs::is_directory(path, ignored)) {
    errno = EISDIR;
    return nullptr;
  }
  return _wfopen(path.c_str(), wide({mode, 'b', 'N'}).c_str());
}

std::optional<uint64_t> size_bytes(std::FILE* stream) {
  const int64_t bytes = _filelengthi64(_fileno(stream));
  if (bytes < 0) return std::nullopt;
  return bytes;
}

bool seek(std::FILE* stream, uint64_t offset) {
  return _fseeki64(stream, static_cast<int64_t>(offset), SEEK_SET) == 0;
}

bool cut(std::FILE* stream, uint64_t size_bytes) {
  return _chsize_s(_fileno(stream), static_cast<int64_t>(size_bytes)) == 0;
}

bool sync(std::FILE* stream) { return _commit(_fileno(stream)) == 0; }

// Whoever has either file open prevents it, such as a report or a virus scanner, but not for long.
bool replace(const fs::path& from, const fs::path& to) {
  constexpr int kAttempts = 100;
  constexpr DWORD kPauseMilliseconds = 50;
  for (int attempt = 1; !MoveFileExW(from.c_str(), to.c_str(), MOVEFILE_REPLACE_EXISTING);
       ++attempt) {
    const DWORD error = GetLastError();
    const bool in_use = error == ERROR_ACCESS_DENIED || error == ERROR_SHARING_VIOLATION;
    if (!in_use || attempt == kAttempts) return with_errno(false);
    Sleep(kPauseMilliseconds);
  }
  return true;
}

bool touch(const fs::path& path) {
  const HANDLE file = open_shared(path, FILE_WRITE_ATTRIBUTES, OPEN_EXISTING);
  if (file == INVALID_HANDLE_VALUE) return with_errno(false);
  const OwnedHandle closed(file);
  FILETIME now{};
  GetSystemTimeAsFileTime(&now);
  return with_errno(SetFileTime(file, nullptr, nullptr, &now));
}

std::optional<fs::path> make_unique_directory(const fs::path& beginning) {
  while (true) {
    const fs::path path = fs::path(beginning) += std::to_string(std::random_device()());
    if (with_errno(CreateDirectoryW(path.c_str(), nullptr))) return path;
    if (errno != EEXIST) return std::nullopt;
  }
}

OpenDirectory::OpenDirectory(const fs::path& path) : opened_at_(fs::absolute(path)) {
  static std::atomic<int> opened = 0;
  number_ = ++opened;
  const DWORD attributes = GetFileAttributesW(opened_at_.c_str());
  require(attributes != INVALID_FILE_ATTRIBUTES);
  if ((attributes & FILE_ATTRIBUTE_DIRECTORY) == 0) {
    throw std::system_error(ENOTDIR, std::generic_category());
  }
}

OpenDirectory::~OpenDirectory() = default;

fs::path OpenDirectory::location() const { return opened_at_; }
fs::path OpenDirectory::route() const { return opened_at_; }

std::optional<bool> OpenDirectory::is_open_in(const std::string&, const std::string&) const {
  return std::nullopt;
}

FileLock::FileLock(const fs::path& path) {
  const HANDLE file = open_shared(path, GENERIC_READ | GENERIC_WRITE, OPEN_ALWAYS);
  require(file != INVALID_HANDLE_VALUE);
  file_ = reinterpret_cast<intptr_t>(file);
  OVERLAPPED range = locked_range();
  if (LockFileEx(file, LOCKFILE_EXCLUSIVE_LOCK | LOCKFILE_FAIL_IMMEDIATELY, 0, 1, 0, &range))
    return;
  state_ = GetLastError() == ERROR_LOCK_VIOLATION ? State::kRefused : State::kUnsupported;
}

FileLock::~FileLock() {
  const OwnedHandle file(reinterpret_cast<HANDLE>(file_));
  OVERLAPPED range = locked_range();
  if (state_ == State::kHeld) UnlockFileEx(file.get(), 0, 1, 0, &range);
}

}  // namespace qrush::os
