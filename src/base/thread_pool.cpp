#include "base/thread_pool.h"

#include <hwy/cache_control.h>

#include <algorithm>
#include <chrono>

#include "base/resources.h"

namespace qrush {
namespace {

using Clock = std::chrono::steady_clock;

// Longer than the gap between two stages of an update, since waking a sleeper costs as much as a
// stage; short enough that an idle pool takes no time from other programs.
constexpr auto kSpinTime = std::chrono::microseconds(300);
constexpr int kPausesPerYield = 32;
constexpr size_t kExpectedOpenJobs = 256;

thread_local const ThreadPool* pool_of_this_worker = nullptr;
thread_local int index_of_this_worker = 0;

// Held for a few instructions, far less than a mutex takes to put a thread to sleep.
class SpinGuard {
 public:
  explicit SpinGuard(std::atomic_flag& flag) : flag_(flag) {
    for (int tries = 1; flag_.test_and_set(std::memory_order_acquire); ++tries) {
      tries % kPausesPerYield == 0 ? std::this_thread::yield() : hwy::Pause();
    }
  }
  ~SpinGuard() { flag_.clear(std::memory_order_release); }

 private:
  std::atomic_flag& flag_;
};

// Returns whether `ready` came true in time.
template <class Condition>
bool spin_until(const Condition& ready, Clock::time_point deadline) {
  while (Clock::now() < deadline) {
    for (int i = 0; i < kPausesPerYield; ++i) {
      if (ready()) return true;
      hwy::Pause();
    }
    std::this_thread::yield();  // Hands the core over if another program is waiting for it.
  }
  return false;
}

}  // namespace

template <class Condition>
void ThreadPool::help_until(const Condition& done) {
  const auto ready = [&] { return done() || open_job_count_ > 0; };
  while (!done()) {
    if (help()) continue;
    if (open_job_count_ > 0) std::this_thread::yield();  // It is waiting for another thread.
    if (has_cores_ && spin_until(ready, Clock::now() + kSpinTime)) continue;
    std::unique_lock lock(sleep_mutex_);
    ++sleepers_;
    wake_.wait(lock, ready);
    --sleepers_;
  }
}

ThreadPool::ThreadPool(int threads) : has_cores_(threads <= available_cores()) {
  open_jobs_.reserve(kExpectedOpenJobs);
  for (int i = 1; i < threads; ++i) {
    workers_.emplace_back([this, i] {
      pool_of_this_worker = this;
      index_of_this_worker = i;
      help_until([this] { return stopping_.load(); });
    });
  }
}

ThreadPool::~ThreadPool() {
  stopping_ = true;
  wake_sleepers();
  for (std::thread& worker : workers_) worker.join();
}

int ThreadPool::thread_index() const {
  return pool_of_this_worker == this ? index_of_this_worker : 0;
}

void ThreadPool::open(Job& job) {
  job.owner = thread_index();
  job.hands = std::min({threads(), job.count, kMaxHands});
  job.hands_left = job.hands;
  for (int hand = 0; hand < job.hands; ++hand) job.next[hand].task = hand == 0 ? job.hands : hand;
  {
    const SpinGuard guard(jobs_locked_);
    open_jobs_.push_back(&job);
    ++open_job_count_;
  }
  wake_sleepers();
}

void ThreadPool::close(Job& job) {
  if (!job.owner_only_begins) run_tasks(job);
  help_until([&] { return job.done(); });
}

ThreadPool::Aside::~Aside() { wait(); }

void ThreadPool::Aside::join() {
  if (const std::exception_ptr error = wait()) std::rethrow_exception(error);
}

std::exception_ptr ThreadPool::Aside::wait() {
  if (!job_) return nullptr;
  Job& job = *job_;
  if (job.owner_only_begins) {
    // Helping with the last bit of the other side would move more data than it saves time.
    const auto now = Clock::now();
    spin_until([&] { return job.done(); },
               now + std::min<Clock::duration>((now - started_) / 4, kSpinTime));
  }
  pool_.close(job);
  std::exception_ptr error = job.error;
  job_.reset();
  return error;
}

void ThreadPool::run_task(Job& job, int index) {
  // Closed before its last task starts, or that task's own jobs would be hidden behind it.
  if (index + job.hands >= job.count && --job.hands_left == 0) {
    const SpinGuard guard(jobs_locked_);
    std::erase(open_jobs_, &job);
    --open_job_count_;
  }
  try {
    job.call(job.task, index);
  } catch (...) {
    if (!job.failed.test_and_set()) job.error = std::current_exception();
  }
}

void ThreadPool::run_tasks(Job& job) {
  const int own_hand = thread_index() + threads() - job.owner;
  for (int turn = 0; turn < job.hands; ++turn) {
    const std::atomic_ref next(job.next[(own_hand % threads() + turn) % job.hands].task);
    while (next < job.count) {
      if (const int index = next.fetch_add(job.hands); index < job.count) run_task(job, index);
    }
  }
}

bool ThreadPool::help() {
  if (open_job_count_ == 0) return false;
  Job* job = nullptr;
  {
    const SpinGuard guard(jobs_locked_);
    // The oldest job is the outermost, with the largest tasks.
    const auto found = std::ranges::find_if(open_jobs_, [self = thread_index()](const Job* open) {
      return !open->owner_only_begins || open->owner != self;
    });
    if (found == open_jobs_.end()) return false;
    job = *found;
    ++job->helpers;
  }
  run_tasks(*job);
  if (--job->helpers == 0) wake_sleepers();
  return true;
}

void ThreadPool::wake_sleepers() {
  if (sleepers_ == 0) return;
  const std::lock_guard lock(sleep_mutex_);
  wake_.notify_all();
}

}  // namespace qrush
