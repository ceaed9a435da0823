#include "train/run_directory.h"

#include <algorithm>
#include <vector>

#include "base/text.h"
#include "qrush/error.h"
#include "qrush/settings.h"

namespace qrush {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kLockFile = ".lock";

bool is_present(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(fs::symlink_status(path, ignored));
}

void require_no_run(const fs::path& path) {
  for (const std::string_view name : {kConfigFile, kEpisodesFile, kEventsFile, kSummaryFile,
                                      kLastModelFile, kBestModelFile, kCheckpointFile}) {
    if (!is_present(path / name)) continue;
    throw UsageError(
        formatted("{} already holds a run's {}; choose another directory, or resume that run",
                  path.string(), name));
  }
}

// Adds each directory that it had to make to `made`.
void make_directories(const fs::path& path, std::vector<fs::path>& made) {
  fs::path walked;
  for (const fs::path& part : path) {
    walked /= part;
    std::error_code error;
    if (fs::create_directory(walked, error)) made.push_back(walked);
    if (error) {
      throw Error(formatted("cannot make the directory {}: {}", walked.string(), error.message()));
    }
  }
}

// A directory that has gained other files meanwhile stays.
void remove_in_reverse(std::vector<fs::path> paths) {
  std::error_code ignored;
  for (; !paths.empty(); paths.pop_back()) fs::remove(paths.back(), ignored);
}

// Making a directory is atomic, so two runs that start together get different ones.
fs::path make_numbered_directory(std::string label, std::vector<fs::path>& made) {
  const auto unsafe = [](unsigned char c) { return c < 128 && std::isalnum(c) == 0 && c != '-'; };
  std::replace_if(label.begin(), label.end(), unsafe, '_');
  for (int number = 1;; ++number) {
    fs::path path = fs::path("runs") / formatted("{}-{}", label, number);
    if (is_present(path)) continue;
    make_directories(path, made);
    if (!made.empty() && made.back() == path) return path;
  }
}

}  // namespace

RunDirectory::RunDirectory(const fs::path& path)
    : path_(path), lock_(path / kLockFile, File::Mode::kAppend) {
  if (lock_.try_lock()) return;
  throw UsageError(formatted("{} is in use: another process is training it", path.string()));
}

RunDirectory RunDirectory::create(const fs::path& path, const Config& config) {
  std::vector<fs::path> made;
  try {
    if (!path.empty()) require_no_run(path);
    make_directories(path, made);
    RunDirectory directory(path.empty() ? make_numbered_directory(config.env, made) : path);
    require_no_run(directory.path());  // One may have come and gone before the lock was taken.
    for (const std::string_view name : {kLockFile, kConfigFile, kEpisodesFile, kEventsFile}) {
      made.push_back(directory / name);
    }
    directory.write_config(config);
    directory.made_ = made;
    return directory;
  } catch (...) {
    remove_in_reverse(made);
    throw;
  }
}

RunDirectory RunDirectory::open(const fs::path& path) {
  // Without the lock's file, a config.toml is the user's own and not the start of a run.
  const bool begun = is_present(path / kConfigFile) && is_present(path / kLockFile);
  if (!begun && !is_present(path / kCheckpointFile)) {
    throw UsageError(formatted("there is no run in {}", path.string()));
  }
  return RunDirectory(path);
}

void RunDirectory::discard() const { remove_in_reverse(made_); }

bool RunDirectory::has(std::string_view name) const { return is_present(path_ / name); }

void RunDirectory::write_config(const Config& config) const {
  replace_file(path_ / kConfigFile, to_toml(config));
}

}  // namespace qrush
