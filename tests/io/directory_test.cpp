#include "io/directory.h"

#include <gmock/gmock.h>
#ifdef __linux__
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
#endif

#include <atomic>
#include <barrier>
#include <csignal>
#include <thread>

#include "io/directory_lock.h"
#include "support/files.h"
#include "support/temp_dir.h"

namespace {
std::atomic<bool> flock_works = true;
}

#ifdef __linux__
// Takes the place of the C library's, to stand for a file system that has no locks.
extern "C" int flock_or_fail(int file, int operation) asm("flock");
extern "C" int flock_or_fail(int file, int operation) {
  if (flock_works) return static_cast<int>(syscall(SYS_flock, file, operation));
  errno = ENOLCK;
  return -1;
}
#endif

namespace qrush::testing {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using ::testing::HasSubstr;

struct Writer {
  explicit Writer(const fs::path& path) : directory(path) {}
  Directory directory;
  DirectoryLock lock{directory};
};

std::unique_ptr<Writer> try_to_write(const fs::path& path) {
  try {
    return std::make_unique<Writer>(path);
  } catch (const UsageError&) {
    return nullptr;
  }
}

class Lock : public ::testing::TestWithParam<bool> {
 protected:
  Lock() { flock_works = GetParam(); }
  const TempDir dir;
};
INSTANTIATE_TEST_SUITE_P(WithAndWithoutFlock, Lock, ::testing::Bool());

TEST_P(Lock, AdmitsOneOfSeveralThatStartTogether) {
  std::vector<std::unique_ptr<Writer>> writers(4);
  std::barrier start(std::ssize(writers));
  std::vector<std::jthread> threads;
  threads.reserve(writers.size());
  for (auto& writer : writers) {
    threads.emplace_back([&] {
      start.arrive_and_wait();
      writer = try_to_write(dir.path());
    });
  }
  threads.clear();
  EXPECT_EQ(std::ranges::count_if(writers, std::logical_not()), 3);
  writers.clear();
  EXPECT_TRUE(try_to_write(dir.path()));
}

#ifdef __linux__
/// A forked process that does `begin`, and then lives until its pipe is closed.
class Child {
 public:
  explicit Child(const std::function<void()>& begin) {
    int ready[2];
    EXPECT_EQ(pipe(ready) | pipe(life_), 0);
    char byte = 0;
    id_ = fork();
    if (id_ == 0) {
      close(life_[1]);
      begin();
      close(ready[1]);
      _exit(static_cast<int>(read(life_[0], &byte, 1)));
    }
    close(ready[1]);
    EXPECT_EQ(read(ready[0], &byte, 1), 0);
  }
  ~Child() {
    close(life_[1]);
    waitpid(id_, nullptr, 0);
  }

  void kill() const {
    ::kill(id_, SIGKILL);
    waitpid(id_, nullptr, 0);
  }

 private:
  int life_[2]{};
  pid_t id_;
};

TEST_P(Lock, IsNeitherKeptNorEndedByAForkedChild) {
  auto writer = try_to_write(dir.path());
  const Child child([&] { writer.reset(); });
  const Child idle([] {});
  EXPECT_FALSE(try_to_write(dir.path()));
  writer.reset();
  EXPECT_TRUE(try_to_write(dir.path()));
}

TEST_P(Lock, EndsWithAKilledProcessWhoseChildLivesOn) {
  std::unique_ptr<Writer> writer;
  const Child child([&] {
    writer = try_to_write(dir.path());
    fork();
  });
  EXPECT_FALSE(try_to_write(dir.path()));
  child.kill();
  EXPECT_TRUE(try_to_write(dir.path()));
  EXPECT_EQ(std::distance(fs::directory_iterator(dir.path()), {}), 1);
}
#endif

TEST_P(Lock, IsNotCopiedWithItsDirectory) {
  const Writer writer(dir.path());
  const TempDir copy;
  fs::copy(dir.path(), copy.path());
  EXPECT_TRUE(try_to_write(copy.path()));
  EXPECT_FALSE(try_to_write(dir.path()));
}

TEST_P(Lock, GivesWayToAnotherMachineUntilThatFallsSilent) {
  const fs::path claim = dir.write(".lock-elsewhere-1-3", "");
  {
    const std::jthread renewing([&](const std::stop_token& stop) {
      for (; !stop.stop_requested(); std::this_thread::sleep_for(10ms)) {
        last_write_time(claim, fs::file_time_type::clock::now());
      }
    });
    EXPECT_FALSE(try_to_write(dir.path()));
  }
  last_write_time(claim, last_write_time(claim) - 10s);
  const Writer writer(dir.path());
  EXPECT_FALSE(exists(claim));

  // So ends a writer that was silent for too long itself.
  for (const std::string& name : writer.directory.names()) writer.directory.remove(name);
  EXPECT_THAT(failure_of([&] { writer.lock.renew(); }), HasSubstr("taken it over"));
}

}  // namespace
}  // namespace qrush::testing
