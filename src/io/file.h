#pragma once

#include <cerrno>
#include <concepts>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <system_error>

namespace qrush {

/// Where a file is: at any path, or under a name in an open Directory.
struct FilePath {
  template <std::convertible_to<std::filesystem::path> Path>
  FilePath(const Path& path) : name(path), shown(name) {}  // NOLINT(*-explicit-*)
  FilePath(std::filesystem::path route, std::filesystem::path in_messages)
      : name(std::move(route)), shown(std::move(in_messages)) {}

  std::filesystem::path name;
  std::filesystem::path shown;
};

/// A buffered file. Every failure throws Error with the path and the system's reason.
class File {
 public:
  enum class Mode { kRead, kCreate, kAppend };

  File(const FilePath& path, Mode mode);

  uint64_t size_bytes();
  void seek(uint64_t offset);
  void cut(uint64_t size_bytes);

  /// Fills `data`, or less of it at the end of the file, and returns the bytes read.
  size_t read(std::span<std::byte> data);

  void write(std::span<const std::byte> data);
  void write(std::string_view text) { write(std::as_bytes(std::span(text))); }

  /// Lets other processes see what was written.
  void flush();
  /// Returns once what was written would survive a power cut. It takes milliseconds.
  void sync();
  /// Unlike the destructor, reports a write that fails only now. Nothing may follow it.
  void close();

 private:
  struct Close {
    void operator()(std::FILE* stream) const { std::fclose(stream); }
  };

  void check(bool succeeded) const;

  std::filesystem::path path_;
  Mode mode_;
  std::unique_ptr<std::FILE, Close> stream_;
};

/// The whole of a file or pipe. Throws Error if it is longer than `limit_bytes`.
std::string read_file(const FilePath& path, size_t limit_bytes);

/// Gives `path` all that `write` writes, or leaves it as it was, through errors and kills. For that
/// to hold through a power cut too, `write` ends with File::sync.
void replace_file(const FilePath& path, const std::function<void(File&)>& write);
void replace_file(const FilePath& path, std::string_view contents);

/// Throws Error: "cannot `action` `path`", with the reason.
[[noreturn]] void throw_system_error(std::string_view action, const std::filesystem::path& path,
                                     std::error_code reason = {errno, std::generic_category()});

}  // namespace qrush
