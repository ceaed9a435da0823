#include "base/thread_pool.h"

#include <hwy/cache_control.h>

#include <algorithm>
#include <chrono>

#include "base/resources.h"

namespace qrush {
namespace {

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

}  // namespace

template <class Condition>
void ThreadPool::help_until(const Condition& done) {
  const auto ready = [&] { return done() || open_job_count_ > 0; };
  const auto spin = [&] {
    const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
    do {
      for (int i = 0; i < kPausesPerYield; ++i) {
        if (ready()) return true;
        hwy::Pause();
      }
      std::this_thread::yield();  // Hands the core over if another program is waiting for it.
    } while (std::chrono::steady_clock::now() < deadline);
    return false;
  };
  while (!done()) {
    if (help() || (may_spin_ && spin())) continue;
    std::unique_lock lock(sleep_mutex_);
    ++sleepers_;
    wake_.wait(lock, ready);
    --sleepers_;
  }
}

ThreadPool::ThreadPool(int threads) : may_spin_(threads <= available_cores()) {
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

void ThreadPool::run(Job& job) {
  {
    const SpinGuard guard(jobs_locked_);
    open_jobs_.push_back(&job);
    ++open_job_count_;
  }
  wake_sleepers();
  run_tasks(job, 0);
  help_until([&] { return job.helpers == 0; });
  if (job.error) std::rethrow_exception(job.error);
}

void ThreadPool::run_tasks(Job& job, int first) {
  for (int index = first;; index = job.next++) {
    // Closed before its last task starts, or that task's own jobs would be hidden behind it.
    if (index >= job.count - 1) close(job);
    if (index >= job.count) return;
    try {
      job.call(job.task, index);
    } catch (...) {
      if (!job.failed.test_and_set()) job.error = std::current_exception();
    }
  }
}

void ThreadPool::close(const Job& job) {
  const SpinGuard guard(jobs_locked_);
  open_job_count_ -= static_cast<int>(std::erase(open_jobs_, &job));
}

bool ThreadPool::help() {
  if (open_job_count_ == 0) return false;
  Job* job = nullptr;
  {
    const SpinGuard guard(jobs_locked_);
    if (open_jobs_.empty()) return false;
    job = open_jobs_.front();  // The oldest job is the outermost, with the largest tasks.
    ++job->helpers;
  }
  run_tasks(*job, job->next++);
  if (--job->helpers == 0) wake_sleepers();
  return true;
}

void ThreadPool::wake_sleepers() {
  if (sleepers_ == 0) return;
  const std::lock_guard lock(sleep_mutex_);
  wake_.notify_all();
}

}  // namespace qrush
