#include "io/checkpoint_file.h"

#include <algorithm>
#include <array>

#include "io/checksum.h"
#include "io/format_version.h"

namespace qrush {
namespace {

constexpr std::array kCheckpointMagic{'Q', 'R', 'U', 'S', 'H', 'C', 'K', 'P'};

// Small enough to be still in cache when it is copied, after it was hashed.
constexpr size_t kCheckpointBlockBytes = 256 << 10;

struct CheckpointHeader {
  std::array<char, 8> magic{};
  uint64_t version = 0;
  uint64_t state_bytes = 0;
  uint64_t checksum = 0;

  std::span<std::byte> bytes() { return std::as_writable_bytes(std::span(this, 1)); }
};

/// The state is each section's bytes in turn, a list of these, and that list's offset.
struct SectionEntry {
  std::string name;
  int version = 0;
  uint64_t offset = 0;
  uint64_t size_bytes = 0;

  void persist(Archive& archive) { archive(name, version, offset, size_bytes); }
};

class StreamWriter final : public Archive {
 public:
  explicit StreamWriter(File& file) : file_(file) { file_.write(header_.bytes()); }

  uint64_t size_bytes() const { return header_.state_bytes; }

  bool loading() const override { return false; }
  uint64_t remaining_bytes() const override { return 0; }

  void bytes(std::span<std::byte> data) override {
    header_.state_bytes += data.size();
    while (!data.empty()) {
      const auto block = data.first(std::min(data.size(), kCheckpointBlockBytes));
      checksum_.add(block);
      file_.write(block);
      data = data.subspan(block.size());
    }
  }

  void finish() {
    header_.checksum = checksum_.value();
    file_.seek(0);
    file_.write(header_.bytes());
    file_.sync();
  }

 private:
  File& file_;
  CheckpointHeader header_{kCheckpointMagic, kCheckpointVersion};
  Checksum checksum_;
};

class SectionWriter final : public Sections {
 public:
  explicit SectionWriter(File& file) : stream_(file) {}

  bool loading() const override { return false; }

  void finish() {
    uint64_t list_offset = stream_.size_bytes();
    stream_(entries_, list_offset);
    stream_.finish();
  }

 private:
  std::optional<int> stored_version(const std::string& /*name*/) override { return std::nullopt; }

  void visit(const std::string& name, int version, const Body& body) override {
    const uint64_t offset = stream_.size_bytes();
    body(stream_, version);
    entries_.push_back({name, version, offset, stream_.size_bytes() - offset});
  }

  StreamWriter stream_;
  std::vector<SectionEntry> entries_;
};

class SectionReader final : public Sections {
 public:
  explicit SectionReader(CheckpointStream& stream) : stream_(stream) {
    constexpr uint64_t kMaxListBytes = 1 << 16;
    uint64_t list_offset = 0;
    const uint64_t list_end = stream.size_bytes() - sizeof(list_offset);
    stream.select(list_end, sizeof(list_offset));
    stream(list_offset);
    Archive::require(list_end - list_offset <= kMaxListBytes, "list of parts");
    stream.select(list_offset, list_end - list_offset);
    stream(entries_);
  }

  bool loading() const override { return true; }

 private:
  std::optional<int> stored_version(const std::string& name) override {
    const auto found = std::ranges::find(entries_, name, &SectionEntry::name);
    return found == entries_.end() ? std::nullopt : std::optional(found->version);
  }

  void visit(const std::string& name, int version, const Body& body) override {
    const SectionEntry& entry = *std::ranges::find(entries_, name, &SectionEntry::name);
    stream_.select(entry.offset, entry.size_bytes);
    body(stream_, version);
    Archive::require(stream_.remaining_bytes() == 0, "length");
  }

  CheckpointStream& stream_;
  std::vector<SectionEntry> entries_;
};

}  // namespace

void write_checkpoint(const FilePath& path, const std::function<void(Sections&)>& save) {
  replace_file(path, [&](File& file) {
    SectionWriter writer(file);
    save(writer);
    writer.finish();
  });
}

std::unique_ptr<Sections> read_sections(CheckpointStream& stream) {
  return std::make_unique<SectionReader>(stream);
}

CheckpointStream::CheckpointStream(const std::filesystem::path& path)
    : file_(path, File::Mode::kRead) {
  CheckpointHeader header;
  if (file_.read(header.bytes()) != sizeof(header) || header.magic != kCheckpointMagic) {
    throw Error("it is not a qrush checkpoint, or is damaged");
  }
  require_known_version(static_cast<int64_t>(header.version), kCheckpointVersion);
  if (file_.size_bytes() - sizeof(header) != header.state_bytes) {
    throw Error("it is damaged: it was cut short or added to");
  }
  Checksum checksum;
  std::vector<std::byte> block(kCheckpointBlockBytes);
  while (const size_t count = file_.read(block)) checksum.add({block.data(), count});
  checksum.verify(header.checksum);
  version_ = header.version;
  size_bytes_ = header.state_bytes;
  select(0, size_bytes_);
}

void CheckpointStream::select(uint64_t offset, uint64_t count) {
  require(offset <= size_bytes_ && count <= size_bytes_ - offset, "length");
  file_.seek(sizeof(CheckpointHeader) + offset);
  remaining_bytes_ = count;
}

void CheckpointStream::bytes(std::span<std::byte> data) {
  require(data.size() <= remaining_bytes_ && file_.read(data) == data.size(), "length");
  remaining_bytes_ -= data.size();
}

}  // namespace qrush
