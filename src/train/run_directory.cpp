#include "train/run_directory.h"

#include <algorithm>
#include <vector>

#include "base/text.h"
#include "qrush/error.h"
#include "qrush/settings.h"

namespace qrush {
namespace {

namespace fs = std::filesystem;

bool is_present(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(fs::symlink_status(path, ignored));
}

void require_no_run(const Directory& directory, const Config& config) {
  for (const auto& [name, written] : {std::pair(kInitialModelFile, !config.init.empty()),
                                      std::pair(kPlayFile, config.record_play)}) {
    if (!written || !directory.has(name)) continue;
    throw UsageError(formatted("the run would replace {}; choose another directory",
                               (directory.path() / name).string()));
  }
  for (const std::string_view name : {kConfigFile, kEpisodesFile, kEventsFile, kSummaryFile,
                                      kLastModelFile, kBestModelFile, kCheckpointFile}) {
    if (!directory.has(name)) continue;
    throw UsageError(
        formatted("{} already holds a run's {}; choose another directory, or resume that run",
                  directory.path().string(), name));
  }
}

// Adds each directory that it had to make to `made`.
void make_directories(const fs::path& path, std::vector<fs::path>& made) {
  std::error_code error;
  if (!path.has_relative_path() || fs::is_directory(path, error)) return;
  make_directories(path.parent_path(), made);
  if (fs::create_directory(path, error)) made.push_back(path);
  if (error) throw_system_error("make the directory", path, error);
}

// A directory that has gained other files meanwhile stays.
void remove_in_reverse(std::vector<fs::path> paths) {
  std::error_code ignored;
  for (; !paths.empty(); paths.pop_back()) fs::remove(paths.back(), ignored);
}

// Making a directory is atomic, so two runs that start together get different ones.
fs::path make_numbered_directory(const fs::path& base, std::string label,
                                 std::vector<fs::path>& made) {
  const auto unsafe = [](unsigned char c) { return c < 128 && std::isalnum(c) == 0 && c != '-'; };
  std::replace_if(label.begin(), label.end(), unsafe, '_');
  for (int number = 1;; ++number) {
    fs::path path = fs::path("runs") / formatted("{}-{}", label, number);
    if (is_present(base / path)) continue;
    make_directories(base / path, made);
    if (!made.empty() && made.back() == base / path) return path;
  }
}

}  // namespace

std::unique_ptr<RunDirectory> RunDirectory::create(const fs::path& path, const fs::path& base,
                                                   const Config& config) {
  std::vector<fs::path> made;
  std::unique_ptr<RunDirectory> directory;
  try {
    const fs::path chosen = path.empty() ? make_numbered_directory(base, config.env, made) : path;
    make_directories(base / chosen, made);
    require_no_run(Directory(chosen, base), config);
    directory.reset(new RunDirectory(chosen, base));
    require_no_run(*directory, config);  // One may have come and gone before the lock was taken.
  } catch (...) {
    remove_in_reverse(made);
    throw;
  }
  directory->made_ = made;
  directory->copies_init_ = !config.init.empty();
  try {
    directory->write_config(config);
  } catch (...) {
    discard(std::move(directory));
    throw;
  }
  return directory;
}

RunDirectory RunDirectory::open(const fs::path& path) {
  // Without the lock's file, a config.toml is the user's own and not the start of a run.
  const bool begun = is_present(path / kConfigFile) && is_present(path / kLockFile);
  if (!begun && !is_present(path / kCheckpointFile)) {
    throw UsageError(formatted("there is no run in {}", path.string()));
  }
  return {path, {}};
}

void RunDirectory::discard(std::unique_ptr<RunDirectory> directory) {
  for (const std::string_view name : {kConfigFile, kEpisodesFile, kEventsFile, kLockFile}) {
    directory->remove(name);
  }
  if (directory->copies_init_) directory->remove(kInitialModelFile);
  const std::vector<fs::path> made = directory->made_;
  directory.reset();
  remove_in_reverse(made);
}

void RunDirectory::write_config(const Config& config) const {
  replace_file(*this / kConfigFile, to_toml(config));
}

}  // namespace qrush
