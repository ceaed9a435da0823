#include "io/directory_lock.h"

#include <pthread.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <mutex>
#include <optional>
#include <random>
#include <thread>

#include "base/text.h"
#include "io/run_files.h"
#include "qrush/error.h"

namespace qrush {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view kClaimPrefix = ".lock-";
constexpr auto kSilenceOfTheDead = 10s;
constexpr auto kWatchPeriod = 100ms;
constexpr int kClaimAttempts = 8;
constexpr int kLongestBackOffMilliseconds = 50;

/// Descriptors that a forked child closes, since it would otherwise share their locks.
class UninheritedFiles {
 public:
  static int open(const FilePath& path) {
    [[maybe_unused]] static const int registered =
        pthread_atfork([] { mutex_.lock(); }, [] { mutex_.unlock(); }, close_all_in_child);
    const std::scoped_lock lock(mutex_);
    const int file = openat(path.directory, path.name.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (file < 0) throw_system_error("write", path.shown);
    return files_.emplace_back(file);
  }

  static void close(int file) {
    const std::scoped_lock lock(mutex_);
    std::erase(files_, file);
    ::close(file);
  }

 private:
  static void close_all_in_child() {
    for (const int file : files_) ::close(file);
    files_.clear();
    mutex_.unlock();
  }

  static inline std::mutex mutex_;
  static inline std::vector<int> files_;
};

/// How the claims of the processes that /proc shows here begin.
const std::string& local_claim_prefix() {
  static const std::string prefix = [] {
    struct stat processes{};
    stat("/proc/self/ns/pid", &processes);
    std::string boot;
    try {
      boot = read_file("/proc/sys/kernel/random/boot_id", 100);
    } catch (const Error&) {
      boot = formatted("{:08x}", std::random_device()());  // Every other process counts as remote.
    }
    return formatted("{}{:.13}-{}-", kClaimPrefix, boot, processes.st_ino);
  }();
  return prefix;
}

// Unlike `stat` alone, opening makes a network file system ask its server.
std::optional<std::chrono::nanoseconds> modified_time(const FilePath& path) {
  const int file = openat(path.directory, path.name.c_str(), O_RDONLY | O_CLOEXEC);
  if (file >= 0) close(file);
  struct stat status{};
  if (fstatat(path.directory, path.name.c_str(), &status, 0) != 0) return std::nullopt;
  return std::chrono::seconds(status.st_mtim.tv_sec) +
         std::chrono::nanoseconds(status.st_mtim.tv_nsec);
}

}  // namespace

DirectoryLock::DirectoryLock(const Directory& directory)
    : directory_(directory),
      process_(getpid()),
      claim_(formatted("{}{}-{}", local_claim_prefix(), process_, directory.descriptor())),
      locked_file_(UninheritedFiles::open(directory / kLockFile)) {
  try {
    const bool refused = flock(locked_file_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    if (!refused && claim()) return;
    throw UsageError(formatted("{} is in use: this or another process is training it",
                               directory.path().string()));
  } catch (...) {
    release();
    throw;
  }
}

DirectoryLock::~DirectoryLock() {
  if (getpid() == process_) release();
}

void DirectoryLock::release() const {
  directory_.remove(claim_);
  flock(locked_file_, LOCK_UN);  // A child that is about to run a program still has the file open.
  UninheritedFiles::close(locked_file_);
}

void DirectoryLock::renew() const {
  if (getpid() != process_) throw Error("a forked child cannot go on with its parent's run");
  if (utimensat(directory_.descriptor(), claim_.c_str(), nullptr, 0) == 0) return;
  if (errno != ENOENT && errno != ESTALE) return;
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

// A local claim names a process and its descriptor of the directory. Looking that up is misled by
// neither a reused process number nor a claim that was copied along with its run.
bool DirectoryLock::is_live(const std::string& other_claim) const {
  if (!other_claim.starts_with(local_claim_prefix())) return is_being_renewed(other_claim);
  const std::string owner = other_claim.substr(local_claim_prefix().size());
  const size_t dash = owner.find('-');
  const std::string link =
      formatted("/proc/{}/fd/{}", owner.substr(0, dash), owner.substr(dash + 1));
  const bool hidden = access(link.c_str(), F_OK) != 0 && errno != ENOENT;
  return hidden ? is_being_renewed(other_claim) : directory_.is_at(link);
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
