#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <optional>
#include <string>

/// What the standard library cannot do with files. A function that returns false, null or nothing
/// leaves the reason in errno, and a constructor throws std::system_error.
namespace qrush::os {

/// std::fopen for any path, in binary. `mode` is 'r', 'w' or 'a'. No other program inherits it.
std::FILE* open_stream(const std::filesystem::path& path, char mode);
std::optional<uint64_t> size_bytes(std::FILE* stream);
bool seek(std::FILE* stream, uint64_t offset);
bool cut(std::FILE* stream, uint64_t size_bytes);
/// Waits until the system's buffers for the file are on disk.
bool sync(std::FILE* stream);

/// Renames a file in one step, over any that has the name.
bool replace(const std::filesystem::path& from, const std::filesystem::path& to);

/// Gives a file the present time, by the clock of its file system.
bool touch(const std::filesystem::path& path);

/// Makes a directory whose path is `beginning` and a few random characters.
std::optional<std::filesystem::path> make_unique_directory(const std::filesystem::path& beginning);

/// Follows a directory through renames. Windows refuses those while files in it are open.
class OpenDirectory {
 public:
  explicit OpenDirectory(const std::filesystem::path& path);
  OpenDirectory(const OpenDirectory&) = delete;
  OpenDirectory& operator=(const OpenDirectory&) = delete;
  ~OpenDirectory();

  /// Where it is now.
  std::filesystem::path location() const;
  /// The surest way to it, which need not be fit to show.
  std::filesystem::path route() const;
  /// Unlike that of any other in this process.
  int number() const { return number_; }

  /// Whether a process on this machine has the same directory open under `number`, if the system
  /// tells.
  std::optional<bool> is_open_in(const std::string& process, const std::string& number) const;

 private:
  std::filesystem::path opened_at_;
  int number_;
};

/// Makes a file if need be, and tries to lock it. The lock ends with this object or with the
/// process, and does not pass to a child.
class FileLock {
 public:
  enum class State { kHeld, kRefused, kUnsupported };

  explicit FileLock(const std::filesystem::path& path);
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock();

  State state() const { return state_; }

 private:
  intptr_t file_;
  State state_ = State::kHeld;
};

}  // namespace qrush::os
