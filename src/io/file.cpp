#include "io/file.h"

#include <array>
#include <utility>

#include "base/text.h"
#include "os/files.h"
#include "qrush/error.h"

namespace qrush {

File::File(const FilePath& path, Mode mode) : path_(path.shown), mode_(mode) {
  constexpr std::array kStreamModes{'r', 'w', 'a'};
  stream_.reset(os::open_stream(path.name, kStreamModes[std::to_underlying(mode)]));
  check(stream_ != nullptr);
}

uint64_t File::size_bytes() {
  if (mode_ != Mode::kRead) flush();
  const std::optional<uint64_t> bytes = os::size_bytes(stream_.get());
  check(bytes.has_value());
  return bytes.value_or(0);
}

void File::seek(uint64_t offset) { check(os::seek(stream_.get(), offset)); }

void File::cut(uint64_t size_bytes) { check(os::cut(stream_.get(), size_bytes)); }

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
  check(os::sync(stream_.get()));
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
  const FilePath partial(path.name.string() + ".partial", path.shown);
  try {
    File file(partial, File::Mode::kCreate);
    write(file);
    file.close();
    if (!os::replace(partial.name, path.name)) throw_system_error("write", path.shown);
  } catch (...) {
    std::error_code ignored;
    std::filesystem::remove(partial.name, ignored);
    throw;
  }
}

void replace_file(const FilePath& path, std::string_view contents) {
  replace_file(path, [&](File& file) { file.write(contents); });
}

void throw_system_error(std::string_view action, const std::filesystem::path& path,
                        std::error_code reason) {
  throw Error(formatted("cannot {} {}: {}", action, path.string(), reason.message()));
}

}  // namespace qrush
