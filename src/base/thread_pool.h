#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

namespace qrush {

/// Nested fork-join parallelism that allocates nothing. Callers split work by the shape of their
/// data, and the pool only decides who runs each piece, so results never depend on its size.
class ThreadPool {
 public:
  /// `threads` counts the calling thread.
  explicit ThreadPool(int threads);
  ~ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  int threads() const { return static_cast<int>(workers_.size()) + 1; }

  /// Below `threads()`, and different for any two threads that run tasks of one `for_each`.
  int thread_index() const;

  /// Calls `task(i)` for each i below `count`, and rethrows the first exception after all have
  /// ended. Task 0 runs on the calling thread, and so do all unless `worth_sharing`.
  ///
  /// Tasks are dealt to the threads in turn, and a thread takes another's only when it has done its
  /// own. So a task that is run again and again mostly finds its data in the same cache.
  template <class Task>
  void for_each(int count, bool worth_sharing, const Task& task) {
    if (!worth_sharing || count < 2 || workers_.empty()) {
      for (int i = 0; i < count; ++i) task(i);
      return;
    }
    Job job([](const void* erased, int i) { (*static_cast<const Task*>(erased))(i); }, &task, count,
            false);
    open(job);
    run_task(job, 0);
    close(job);
    if (job.error) std::rethrow_exception(job.error);
  }

  class Aside;

 private:
  static constexpr int kMaxHands = 32;

  struct Job {
    void (*call)(const void* task, int index);
    const void* task;
    int count;
    bool owner_only_begins;
    int owner = 0;
    int hands = 0;
    /// For each hand, its next task; they are `hands` apart.
    struct alignas(64) {
      int task;
    } next[kMaxHands];
    std::atomic<int> hands_left{0};
    /// Other threads that are inside this job; it lives on its owner's stack until they have left.
    std::atomic<int> helpers{0};
    std::atomic_flag failed{};
    std::exception_ptr error{};

    bool done() const { return hands_left == 0 && helpers == 0; }

    Job(void (*function)(const void*, int), const void* erased, int tasks, bool only_begins)
        : call(function), task(erased), count(tasks), owner_only_begins(only_begins) {}
  };

  void open(Job& job);
  void close(Job& job);
  void run_task(Job& job, int index);
  void run_tasks(Job& job);
  bool help();
  template <class Condition>
  void help_until(const Condition& done);
  void wake_sleepers();

  std::vector<std::thread> workers_;
  std::atomic_flag jobs_locked_{};
  std::vector<Job*> open_jobs_;
  std::atomic<int> open_job_count_{0};
  std::atomic<bool> stopping_{false};

  std::mutex sleep_mutex_;
  std::condition_variable wake_;
  std::atomic<int> sleepers_{0};
  bool has_cores_;
};

/// A task that another thread runs while the caller goes on with its own work. The caller then
/// waits for that thread, if it has a core, rather than bring the task's data into its own cache.
class ThreadPool::Aside {
 public:
  explicit Aside(ThreadPool& pool) : pool_(pool) {}
  /// Waits for the task, and drops its exception.
  ~Aside();

  /// `task` lives until `join`. Unless it is `worth_sharing`, it runs here and now.
  template <class Task>
  void start(bool worth_sharing, const Task& task) {
    if (!worth_sharing || pool_.workers_.empty()) return task();
    const auto call = [](const void* erased, int i) {
      if (i > 0) (*static_cast<const Task*>(erased))();
    };
    pool_.open(job_.emplace(call, &task, 2, pool_.has_cores_));
    pool_.run_task(*job_, 0);
    started_ = std::chrono::steady_clock::now();
  }

  /// Waits for the task, if one was started, and rethrows its exception.
  void join();

 private:
  std::exception_ptr wait();

  ThreadPool& pool_;
  std::optional<Job> job_;
  std::chrono::steady_clock::time_point started_;
};

}  // namespace qrush
