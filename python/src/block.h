#pragma once

#include <atomic>
#include <initializer_list>
#include <memory>
#include <mutex>
#include <vector>

#include "base/thread_pool.h"
#include "gil.h"
#include "number_array.h"
#include "qrush/config.h"
#include "setting_texts.h"

// What VectorEnv, Network and Replay have in common.

namespace qrush {

/// Blocks share their threads, as the parts of a run do: a pool's idle workers spin for a while,
/// and would take the cores from the next block's.
struct SharedThreads {
  explicit SharedThreads(int threads);

  ThreadPool pool;
  /// A pool with workers serves one caller at a time.
  std::mutex mutex;
};

/// One call of a block. It holds the block for itself, and is refused if another call does.
class BlockCall {
 public:
  BlockCall(const char* block_name, std::atomic_flag& busy, SharedThreads& threads);
  ~BlockCall() { busy_.clear(); }
  BlockCall(const BlockCall&) = delete;
  BlockCall& operator=(const BlockCall&) = delete;

  /// Runs `work`, which may use the pool, without the GIL.
  template <class Work>
  auto compute(const Work& work) const {
    const GilRelease released;
    std::unique_lock lock(threads_.mutex, std::defer_lock);
    if (threads_.pool.threads() > 1) lock.lock();
    return work();
  }

 private:
  std::atomic_flag& busy_;
  SharedThreads& threads_;
};

class Block {
 protected:
  Block(const char* name, std::shared_ptr<SharedThreads> threads)
      : name_(name), threads_(std::move(threads)) {}

  BlockCall begin_call() { return {name_, busy_, *threads_}; }
  ThreadPool& pool() const { return threads_->pool; }
  const std::shared_ptr<SharedThreads>& shared_threads() const { return threads_; }

 private:
  const char* name_;
  std::shared_ptr<SharedThreads> threads_;
  std::atomic_flag busy_;
};

/// The shape of `items` for each of a batch, or of one that came alone.
std::vector<Py_ssize_t> batch_shape(std::optional<size_t> batch,
                                    std::initializer_list<size_t> items = {});

// These throw UsageError, which calls `object` by `name`, unless it is numbers of that shape.

/// Each is finite, also in single precision.
std::vector<float> finite_floats(nb::handle object, const char* name,
                                 std::span<const Py_ssize_t> shape);

/// Each is from `first` to `last`.
std::vector<int> whole_numbers(nb::handle object, const char* name,
                               std::span<const Py_ssize_t> shape, int first, int last);

}  // namespace qrush
