#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace qrush {

/// A buffered file. Every failure throws Error with the path and the system's reason.
class File {
 public:
  enum class Mode { kRead, kCreate, kAppend };

  File(std::filesystem::path path, Mode mode);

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

  /// False if another open File holds the lock. It ends with this object or with the process.
  bool try_lock();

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
std::string read_file(const std::filesystem::path& path, size_t limit_bytes);

/// Gives `path` all that `write` writes, or leaves it as it was, through errors and kills. For that
/// to hold through a power cut too, `write` ends with File::sync.
void replace_file(const std::filesystem::path& path, const std::function<void(File&)>& write);
void replace_file(const std::filesystem::path& path, std::string_view contents);

}  // namespace qrush
