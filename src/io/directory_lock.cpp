#include "io/directory_lock.h"

#include <algorithm>
#include <chrono>
#include <optional>
#include <random>
#include <thread>

#include "base/text.h"
#include "io/run_files.h"
#include "os/process.h"
#include "qrush/error.h"

namespace qrush {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view kClaimPrefix = ".lock-";
constexpr auto kSilenceOfTheDead = 10s;
constexpr auto kWatchPeriod = 100ms;
constexpr int kClaimAttempts = 8;
constexpr int kLongestBackOffMilliseconds = 50;

/// How the claims of this machine's processes begin.
std::string local_claim_prefix() { return formatted("{}{}-", kClaimPrefix, os::machine_name()); }

os::FileLock lock_file(const FilePath& path) try {
  return os::FileLock(path.name);
} catch (const std::system_error& error) {
  throw_system_error("write", path.shown, error.code());
}

// Unlike `stat` alone, opening makes a network file system ask its server.
std::optional<std::filesystem::file_time_type> modified_time(const FilePath& path) {
  if (std::FILE* const stream = os::open_stream(path.name, 'r')) std::fclose(stream);
  std::error_code missing;
  const auto time = std::filesystem::last_write_time(path.name, missing);
  return missing ? std::nullopt : std::optional(time);
}

}  // namespace

DirectoryLock::DirectoryLock(const Directory& directory)
    : directory_(directory),
      process_(os::process_id()),
      claim_(formatted("{}{}-{}", local_claim_prefix(), process_, directory.handle().number())),
      file_lock_(lock_file(directory / kLockFile)) {
  try {
    if (file_lock_.state() != os::FileLock::State::kRefused && claim()) return;
    throw UsageError(formatted("{} is in use: this or another process is training it",
                               directory.path().string()));
  } catch (...) {
    directory_.remove(claim_);
    throw;
  }
}

DirectoryLock::~DirectoryLock() {
  if (os::process_id() == process_) directory_.remove(claim_);
}

void DirectoryLock::renew() const {
  if (os::process_id() != process_)
    throw Error("a forked child cannot go on with its parent's run");
  const FilePath claim = directory_ / claim_;
  if (os::touch(claim.name) || errno != ENOENT) return;
  throw Error(formatted("cannot write {}: it was deleted, or another process has taken it over",
                        directory_.path().string()));
}

// Each looks for others only once its own claim is there, so of two at least one sees the other.
// Both may, and then chance decides which tries again first.
bool DirectoryLock::claim() const {
  for (int attempt = 0; attempt < kClaimAttempts; ++attempt) {
    File(directory_ / claim_, File::Mode::kCreate).close();
    std::vector<std::string> others = directory_.names();
    std::erase_if(others,
                  [&](auto& name) { return !name.starts_with(kClaimPrefix) || name == claim_; });
    if (std::ranges::none_of(others, [&](auto& other) { return is_live(other); })) {
      for (const std::string& other : others) directory_.remove(other);
      return true;
    }
    directory_.remove(claim_);
    std::this_thread::sleep_for(1ms * (std::random_device()() % kLongestBackOffMilliseconds));
  }
  return false;
}

// A local claim names a process and its handle of the directory. Looking that up is misled by
// neither a reused process number nor a claim that was copied along with its run.
bool DirectoryLock::is_live(const std::string& other_claim) const {
  if (other_claim.starts_with(local_claim_prefix())) {
    const std::string owner = other_claim.substr(local_claim_prefix().size());
    const size_t dash = owner.find('-');
    const auto open = directory_.handle().is_open_in(owner.substr(0, dash), owner.substr(dash + 1));
    if (open) return *open;
    if (file_lock_.state() == os::FileLock::State::kHeld) return false;  // It would have the lock.
  }
  return is_being_renewed(other_claim);
}

// Its age is taken from this claim's time, since only the file system's clock is common to both.
bool DirectoryLock::is_being_renewed(const std::string& other_claim) const {
  const auto first_seen = modified_time(directory_ / other_claim);
  for (auto waited = 0ms; first_seen && waited < kSilenceOfTheDead; waited += kWatchPeriod) {
    if (modified_time(directory_ / claim_) >= *first_seen + kSilenceOfTheDead) break;
    std::this_thread::sleep_for(kWatchPeriod);
    renew();
    const auto seen = modified_time(directory_ / other_claim);
    if (seen != first_seen) return seen.has_value();
  }
  return false;
}

}  // namespace qrush
