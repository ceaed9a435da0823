#include "io/file.h"

#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "base/text.h"
#include "qrush/error.h"

namespace qrush {

File::File(std::filesystem::path path, Mode mode) : path_(std::move(path)), mode_(mode) {
  // "e" keeps the file, and with it a lock, from programs that an environment starts.
  constexpr std::array kFlags{"rbe", "wbe", "abe"};
  stream_.reset(std::fopen(path_.c_str(), kFlags[static_cast<int>(mode)]));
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

bool File::try_lock() {
  // A file system without locks must not keep a run from starting.
  return flock(fileno(stream_.get()), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

void File::check(bool succeeded) const {
  if (succeeded) return;
  const std::string reason = std::generic_category().message(errno);
  throw Error(formatted("cannot {} {}: {}", mode_ == Mode::kRead ? "read" : "write", path_.string(),
                        reason));
}

std::string read_file(const std::filesystem::path& path, size_t limit_bytes) {
  File file(path, File::Mode::kRead);
  std::string contents;
  std::array<char, 4096> block{};
  while (const size_t count = file.read(std::as_writable_bytes(std::span(block)))) {
    contents.append(block.data(), count);
    if (contents.size() > limit_bytes) {
      throw Error(formatted("{} is longer than {} bytes", path.string(), limit_bytes));
    }
  }
  return contents;
}

void replace_file(const std::filesystem::path& path, const std::function<void(File&)>& write) {
  const std::filesystem::path partial = path.string() + ".partial";
  std::error_code error;
  try {
    File file(partial, File::Mode::kCreate);
    write(file);
    file.close();
    std::filesystem::rename(partial, path, error);
    if (error) throw Error(formatted("cannot write {}: {}", path.string(), error.message()));
  } catch (...) {
    std::filesystem::remove(partial, error);
    throw;
  }
}

void replace_file(const std::filesystem::path& path, std::string_view contents) {
  replace_file(path, [&](File& file) { file.write(contents); });
}

}  // namespace qrush
