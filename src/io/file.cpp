#include "io/file.h"

#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "base/text.h"
#include "qrush/error.h"

namespace qrush {

File::File(const FilePath& path, Mode mode) : path_(path.shown), mode_(mode) {
  constexpr std::array kFlags{O_RDONLY, O_WRONLY | O_CREAT | O_TRUNC,
                              O_WRONLY | O_CREAT | O_APPEND};
  constexpr std::array kStreamModes{"rb", "wb", "ab"};
  const int descriptor =
      openat(path.directory, path.name.c_str(), kFlags[std::to_underlying(mode)] | O_CLOEXEC, 0666);
  check(descriptor >= 0);
  stream_.reset(fdopen(descriptor, kStreamModes[std::to_underlying(mode)]));
  if (!stream_) ::close(descriptor);
  check(stream_ != nullptr);
}

uint64_t File::size_bytes() {
  if (mode_ != Mode::kRead) flush();
  struct stat status{};
  check(fstat(fileno(stream_.get()), &status) == 0);
  return status.st_size;
}

void File::seek(uint64_t offset) {
  check(fseeko(stream_.get(), static_cast<off_t>(offset), SEEK_SET) == 0);
}

void File::cut(uint64_t size_bytes) {
  check(ftruncate(fileno(stream_.get()), static_cast<off_t>(size_bytes)) == 0);
}

size_t File::read(std::span<std::byte> data) {
  if (data.empty()) return 0;
  const size_t count = std::fread(data.data(), 1, data.size(), stream_.get());
  check(std::ferror(stream_.get()) == 0);
  return count;
}

void File::write(std::span<const std::byte> data) {
  if (!data.empty()) check(std::fwrite(data.data(), 1, data.size(), stream_.get()) == data.size());
}

void File::flush() { check(std::fflush(stream_.get()) == 0); }

void File::sync() {
  flush();
  check(fsync(fileno(stream_.get())) == 0);
}

void File::close() { check(std::fclose(stream_.release()) == 0); }

void File::check(bool succeeded) const {
  if (!succeeded) throw_system_error(mode_ == Mode::kRead ? "read" : "write", path_);
}

std::string read_file(const FilePath& path, size_t limit_bytes) {
  File file(path, File::Mode::kRead);
  std::string contents;
  std::array<char, 4096> block{};
  while (const size_t count = file.read(std::as_writable_bytes(std::span(block)))) {
    contents.append(block.data(), count);
    if (contents.size() > limit_bytes) {
      throw Error(formatted("{} is longer than {} bytes", path.shown.string(), limit_bytes));
    }
  }
  return contents;
}

void replace_file(const FilePath& path, const std::function<void(File&)>& write) {
  const FilePath partial(path.directory, path.name.string() + ".partial", path.shown);
  try {
    File file(partial, File::Mode::kCreate);
    write(file);
    file.close();
    if (renameat(path.directory, partial.name.c_str(), path.directory, path.name.c_str()) != 0) {
      throw_system_error("write", path.shown);
    }
  } catch (...) {
    unlinkat(path.directory, partial.name.c_str(), 0);
    throw;
  }
}

void replace_file(const FilePath& path, std::string_view contents) {
  replace_file(path, [&](File& file) { file.write(contents); });
}

void throw_system_error(std::string_view action, const std::filesystem::path& path) {
  const std::string reason = std::generic_category().message(errno);
  throw Error(formatted("cannot {} {}: {}", action, path.string(), reason));
}

}  // namespace qrush
