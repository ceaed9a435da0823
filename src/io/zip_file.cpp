#include "io/zip_file.h"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <cstring>
#include <memory>

#include "base/text.h"
#include "qrush/error.h"

// The records are those of PKWARE's APPNOTE.TXT, section 4.3.

namespace qrush {
namespace {

constexpr uint32_t kLocalHeader = 0x04034b50;
constexpr uint32_t kDataDescriptor = 0x08074b50;
constexpr uint32_t kCentralHeader = 0x02014b50;
constexpr uint32_t kZip64End = 0x06064b50;
constexpr uint32_t kZip64Locator = 0x07064b50;
constexpr uint32_t kDirectoryEnd = 0x06054b50;
constexpr size_t kLocalHeaderBytes = 30;
constexpr size_t kZip64EndBytes = 56;
constexpr size_t kZip64LocatorBytes = 20;
constexpr size_t kDirectoryEndBytes = 22;

constexpr uint16_t kStored = 0;
constexpr uint16_t kDeflated = 8;
constexpr uint16_t kZip64Extra = 1;
constexpr uint16_t kZip64Version = 45;
/// In place of a number that the ZIP64 extra field holds.
constexpr uint32_t kElsewhere = UINT32_MAX;

constexpr size_t kZipBufferBytes = 1 << 16;
/// Deflate's own limit.
constexpr uint64_t kMaxExpansion = 1032;

void require_zip(bool holds) {
  if (!holds) throw Error("it is not a whole ZIP archive");
}

/// Reads little-endian fields one after another.
class ZipFields {
 public:
  explicit ZipFields(std::string_view bytes) : rest_(bytes) {}

  bool empty() const { return rest_.empty(); }

  std::string_view bytes(size_t count) {
    require_zip(count <= rest_.size());
    return std::exchange(rest_, rest_.substr(count)).substr(0, count);
  }

  template <class Number>
  Number next() {
    Number number = 0;
    bytes(sizeof(Number)).copy(reinterpret_cast<char*>(&number), sizeof(Number));
    return number;
  }

 private:
  std::string_view rest_;
};

template <class... Numbers>
std::string zip_fields(Numbers... numbers) {
  std::string bytes;
  (bytes.append(reinterpret_cast<const char*>(&numbers), sizeof(numbers)), ...);
  return bytes;
}

std::string bytes_at(File& file, uint64_t offset, uint64_t count) {
  require_zip(offset <= file.size_bytes() && count <= file.size_bytes() - offset);
  std::string bytes(count, '\0');
  file.seek(offset);
  require_zip(file.read(std::as_writable_bytes(std::span(bytes))) == count);
  return bytes;
}

std::string central_directory(File& file) {
  const uint64_t tail_bytes =
      std::min<uint64_t>(file.size_bytes(), kZip64LocatorBytes + kDirectoryEndBytes + UINT16_MAX);
  const std::string tail = bytes_at(file, file.size_bytes() - tail_bytes, tail_bytes);
  const size_t end = tail.rfind(zip_fields(kDirectoryEnd));
  require_zip(end != std::string::npos);

  ZipFields locator(std::string_view(tail).substr(end - std::min(end, kZip64LocatorBytes)));
  if (locator.next<uint32_t>() == kZip64Locator) {
    locator.bytes(4);
    const std::string record = bytes_at(file, locator.next<uint64_t>(), kZip64EndBytes);
    ZipFields fields(std::string_view(record).substr(40));
    const auto size = fields.next<uint64_t>();
    return bytes_at(file, fields.next<uint64_t>(), size);
  }
  ZipFields fields(std::string_view(tail).substr(end));
  fields.bytes(12);
  const auto size = fields.next<uint32_t>();
  return bytes_at(file, fields.next<uint32_t>(), size);
}

ZipMember next_member(ZipFields& directory) {
  ZipMember member;
  require_zip(directory.next<uint32_t>() == kCentralHeader);
  directory.bytes(6);
  member.method = directory.next<uint16_t>();
  directory.bytes(4);
  member.crc = directory.next<uint32_t>();
  member.stored_bytes = directory.next<uint32_t>();
  member.size_bytes = directory.next<uint32_t>();
  const auto name_bytes = directory.next<uint16_t>();
  const auto extra_bytes = directory.next<uint16_t>();
  const auto comment_bytes = directory.next<uint16_t>();
  directory.bytes(8);
  member.header_offset = directory.next<uint32_t>();
  member.name = directory.bytes(name_bytes);
  for (ZipFields extras(directory.bytes(extra_bytes)); !extras.empty();) {
    const auto kind = extras.next<uint16_t>();
    ZipFields extra(extras.bytes(extras.next<uint16_t>()));
    if (kind != kZip64Extra) continue;
    for (uint64_t* number : {&member.size_bytes, &member.stored_bytes, &member.header_offset}) {
      if (*number == kElsewhere) *number = extra.next<uint64_t>();
    }
  }
  directory.bytes(comment_bytes);
  return member;
}

class ZipMemberReader {
 public:
  ZipMemberReader(const std::filesystem::path& path, const ZipMember& member)
      : file_(path, File::Mode::kRead), member_(member), unread_bytes_(member.size_bytes) {
    if (member.method != kStored && member.method != kDeflated) {
      throw Error("it is compressed in a way that NumPy does not use");
    }
    const std::string header = bytes_at(file_, member.header_offset, kLocalHeaderBytes);
    ZipFields fields(header);
    require_zip(fields.next<uint32_t>() == kLocalHeader);
    fields.bytes(22);
    const uint64_t name_bytes = fields.next<uint16_t>();
    file_.seek(member.header_offset + header.size() + name_bytes + fields.next<uint16_t>());
    if (inflateInit2(&stream_, -MAX_WBITS) != Z_OK) throw std::bad_alloc();
  }
  ZipMemberReader(const ZipMemberReader&) = delete;
  ZipMemberReader& operator=(const ZipMemberReader&) = delete;
  ~ZipMemberReader() { inflateEnd(&stream_); }

  void read(std::span<std::byte> data) {
    require_sound(data.size() <= unread_bytes_);
    if (member_.method == kStored) {
      require_sound(file_.read(data) == data.size());
    } else {
      for (size_t done = 0; done < data.size();) done += inflate_some(data.subspan(done));
    }
    if (!data.empty()) crc_ = crc32_z(crc_, reinterpret_cast<Bytef*>(data.data()), data.size());
    unread_bytes_ -= data.size();
    require_sound(unread_bytes_ > 0 || crc_ == member_.crc);
  }

 private:
  static void require_sound(bool holds) {
    if (!holds) throw Error("it is damaged");
  }

  size_t inflate_some(std::span<std::byte> data) {
    if (stream_.avail_in == 0) {
      stream_.next_in = reinterpret_cast<const Bytef*>(input_.data());
      stream_.avail_in = static_cast<uInt>(file_.read(input_));
    }
    const auto room = static_cast<uInt>(std::min<size_t>(data.size(), UINT32_MAX));
    stream_.next_out = reinterpret_cast<Bytef*>(data.data());
    stream_.avail_out = room;
    const int status = inflate(&stream_, Z_NO_FLUSH);
    require_sound(status == Z_OK || (status == Z_STREAM_END && stream_.avail_out == 0));
    return room - stream_.avail_out;
  }

  File file_;
  ZipMember member_;
  uint64_t unread_bytes_;
  uLong crc_ = 0;
  z_stream stream_{};
  std::vector<std::byte> input_ = std::vector<std::byte>(kZipBufferBytes);
};

// What a member's two headers share. The sizes follow its data, and its date is the first there is.
std::string shared_header_fields(const ZipMember& member, size_t extra_bytes) {
  constexpr uint16_t kSizesFollow = 1 << 3;
  constexpr uint32_t kStartOf1980 = 0x0021'0000;
  return zip_fields(kZip64Version, kSizesFollow, member.method, kStartOf1980, member.crc,
                    kElsewhere, kElsewhere, static_cast<uint16_t>(member.name.size()),
                    static_cast<uint16_t>(extra_bytes));
}

template <class... Numbers>
std::string zip64_extra(Numbers... numbers) {
  return zip_fields(kZip64Extra, uint16_t{8 * sizeof...(numbers)}, uint64_t{numbers}...);
}

}  // namespace

std::vector<ZipMember> list_zip(const std::filesystem::path& path) {
  File file(path, File::Mode::kRead);
  const std::string directory = central_directory(file);
  std::vector<ZipMember> members;
  for (ZipFields fields(directory); !fields.empty();) {
    const ZipMember& member = members.emplace_back(next_member(fields));
    require_zip(member.stored_bytes <= file.size_bytes() &&
                member.size_bytes / kMaxExpansion <= member.stored_bytes);
  }
  return members;
}

ByteSource open_zip_member(const std::filesystem::path& path, const ZipMember& member) {
  return std::bind_front(&ZipMemberReader::read, std::make_shared<ZipMemberReader>(path, member));
}

void ZipWriter::add(const std::string& name,
                    const std::function<std::span<const std::byte>()>& next_piece) {
  ZipMember member{.name = name, .method = kDeflated, .header_offset = written_bytes_};
  const std::string extra = zip64_extra(member.size_bytes, member.stored_bytes);
  write(zip_fields(kLocalHeader) + shared_header_fields(member, extra.size()) + name + extra);

  constexpr int kMemoryLevel = 8;
  z_stream stream{};
  if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, -MAX_WBITS, kMemoryLevel,
                   Z_DEFAULT_STRATEGY) != Z_OK) {
    throw std::bad_alloc();
  }
  const std::unique_ptr<z_stream, decltype(&deflateEnd)> ender(&stream, deflateEnd);
  std::string output(kZipBufferBytes, '\0');
  for (bool last = false; !last;) {
    const std::span<const std::byte> piece = next_piece();
    last = piece.empty();
    stream.next_in = reinterpret_cast<const Bytef*>(piece.data());
    stream.avail_in = static_cast<uInt>(piece.size());
    if (!last)
      member.crc = static_cast<uint32_t>(crc32_z(member.crc, stream.next_in, piece.size()));
    member.size_bytes += piece.size();
    do {
      stream.next_out = reinterpret_cast<Bytef*>(output.data());
      stream.avail_out = kZipBufferBytes;
      deflate(&stream, last ? Z_FINISH : Z_NO_FLUSH);
      write(std::string_view(output).substr(0, kZipBufferBytes - stream.avail_out));
      member.stored_bytes += kZipBufferBytes - stream.avail_out;
    } while (stream.avail_out == 0);
  }
  write(zip_fields(kDataDescriptor, member.crc, member.stored_bytes, member.size_bytes));
  members_.push_back(member);
}

void ZipWriter::finish() {
  const uint64_t start = written_bytes_;
  for (const ZipMember& member : members_) {
    const std::string extra =
        zip64_extra(member.size_bytes, member.stored_bytes, member.header_offset);
    write(zip_fields(kCentralHeader, kZip64Version) + shared_header_fields(member, extra.size()));
    write(std::string(10, '\0'));  // No comment, one disk, and no attributes.
    write(zip_fields(kElsewhere) + member.name + extra);
  }
  const uint64_t end = written_bytes_;
  const uint64_t count = members_.size();
  constexpr uint32_t kFirstDisk = 0;
  write(zip_fields(kZip64End, uint64_t{kZip64EndBytes - 12}, kZip64Version, kZip64Version,
                   kFirstDisk, kFirstDisk, count, count, end - start, start));
  write(zip_fields(kZip64Locator, kFirstDisk, end, uint32_t{1}));
  write(zip_fields(kDirectoryEnd, kFirstDisk, kElsewhere, kElsewhere, kElsewhere, uint16_t{0}));
}

void ZipWriter::write(std::string_view bytes) {
  file_.write(bytes);
  written_bytes_ += bytes.size();
}

}  // namespace qrush
