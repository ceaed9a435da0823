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

class CheckpointWriter final : public Archive {
 public:
  explicit CheckpointWriter(File& file) : file_(file) { file_.write(header_.bytes()); }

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

}  // namespace

void write_checkpoint(const FilePath& path, const std::function<void(Archive&)>& save) {
  replace_file(path, [&](File& file) {
    CheckpointWriter writer(file);
    save(writer);
    writer.finish();
  });
}

CheckpointReader::CheckpointReader(const std::filesystem::path& path)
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
  file_.seek(sizeof(header));
  remaining_bytes_ = header.state_bytes;
}

void CheckpointReader::bytes(std::span<std::byte> data) {
  require(data.size() <= remaining_bytes_ && file_.read(data) == data.size(), "length");
  remaining_bytes_ -= data.size();
}

}  // namespace qrush
