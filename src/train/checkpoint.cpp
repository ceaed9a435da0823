#include "train/checkpoint.h"

#include "settings/settings.h"
#include "train/checkpoint_format1.h"

namespace qrush {

OpenCheckpoint::OpenCheckpoint(const std::filesystem::path& path) : stream_(path) {
  std::string settings;
  stream_.version() == 1 ? stream_(settings)
                         : read_sections(stream_)->members("settings", 1, settings);
  config = parse_stored_settings(settings);
}

void OpenCheckpoint::read(const EnvSpec& spec, const std::function<void(Sections&)>& restore) {
  if (stream_.version() > 1) return restore(*read_sections(stream_));
  restore(*format1_sections(stream_, config, spec));
  Archive::require(stream_.remaining_bytes() == 0, "length");
}

void save_checkpoint(const FilePath& path, const Config& config,
                     const std::function<void(Sections&)>& save) {
  write_checkpoint(path, [&](Sections& sections) {
    std::string settings = to_toml(config);
    sections.members("settings", 1, settings);
    save(sections);
  });
}

}  // namespace qrush
