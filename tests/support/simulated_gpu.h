#pragma once

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <optional>
#include <stdexcept>
#include <vector>

#include "base/random.h"
#include "device/cuda/gpu.h"

namespace qrush::testing {

/// Runs the CUDA back end's own kernels on the host, as awkwardly as a GPU might: nothing runs
/// until the host waits, lanes take turns at random, and a kernel's elements go backward. It throws
/// where CUDA would refuse a recording.
class SimulatedGpu : public cuda::Gpu {
 public:
  using Lane = cuda::Lane;

  void* allocate(cuda::Memory /*kind*/, size_t bytes) override {
    require(!recording_, "allocation while recording");
    return std::calloc(bytes, 1);
  }

  void release(cuda::Memory /*kind*/, void* memory) noexcept override {
    for (size_t lane = 0; lane < cuda::kLanes; ++lane) drain(lane);
    std::free(memory);
  }

  void copy(Lane lane, const void* from, size_t bytes, void* to) override {
    queue(lane, [=] { std::memcpy(to, from, bytes); });
    copied_bytes += bytes;
  }

  void launch(Lane lane, const cuda::Kernel& kernel, int rows, int columns) override {
    require(rows > 0 && columns > 0, "empty launch");
    const auto run = [=](const auto& functor) {
      for (int row = rows; row-- > 0;) {
        for (int column = columns; column-- > 0;) functor(row, column);
      }
    };
    queue(lane, [=] { std::visit(run, kernel); });
  }

  void reduce(Lane lane, const cuda::Reduction& reduction, int groups) override {
    const auto run = [=](const auto& functor) {
      for (int group = groups; group-- > 0;) {
        float sum = 0;
        for (int i = 0; i < functor.terms(group); ++i) sum += functor.term(group, i);
        functor.finish(group, sum);
      }
    };
    queue(lane, [=] { std::visit(run, reduction); });
  }

  void multiply(Lane lane, const cuda::Product& product) override {
    queue(lane, [=] { run_product(product); });
  }

  void follow(Lane lane, Lane leader) override {
    if (recording_) {
      require(recording_->joined[index(leader)], "following a lane from outside the recording");
      recording_->joined[index(lane)] = true;
      if (lane == recording_->origin) recording_->unawaited[index(leader)] = false;
      recording_->calls.emplace_back([=, this] { follow(lane, leader); });
      return;
    }
    lanes_[index(lane)].push({[] {}, index(leader), lanes_[index(leader)].queued});
  }

  void wait(Lane lane) override {
    require(!recording_, "waiting while recording");
    ++waits[index(lane)];
    drain(index(lane));
  }

  Graph record(Lane lane, const std::function<void()>& work) override {
    recording_ = Recording{.origin = lane};
    recording_->joined[index(lane)] = true;
    work();
    require(std::ranges::count(recording_->unawaited, true) == 0, "a lane was left running");
    return [this, calls = std::exchange(recording_, std::nullopt)->calls] {
      ++graph_launches;
      for (const auto& call : calls) call();
    };
  }

  std::array<int64_t, cuda::kLanes> waits{};
  int64_t graph_launches = 0;
  uint64_t copied_bytes = 0;

 private:
  struct Work {
    std::function<void()> run;
    /// It cannot begin before this lane has done this many.
    size_t leader = 0;
    int64_t leader_done = 0;
  };

  struct Queue {
    void push(Work work) {
      pending.push_back(std::move(work));
      ++queued;
    }
    int64_t done() const { return queued - std::ssize(pending); }

    std::deque<Work> pending;
    int64_t queued = 0;
  };

  struct Recording {
    Lane origin;
    std::array<bool, cuda::kLanes> joined{};
    std::array<bool, cuda::kLanes> unawaited{};
    std::vector<std::function<void()>> calls{};
  };

  static size_t index(Lane lane) { return static_cast<size_t>(lane); }

  static void require(bool holds, const char* fault) {
    if (!holds) throw std::logic_error(fault);
  }

  void queue(Lane lane, const std::function<void()>& run) {
    if (!recording_) return lanes_[index(lane)].push({run});
    require(recording_->joined[index(lane)], "work in a lane outside the recording");
    if (lane != recording_->origin) recording_->unawaited[index(lane)] = true;
    recording_->calls.emplace_back([=, this] { queue(lane, run); });
  }

  void drain(size_t awaited) {
    constexpr int kLongestTurn = 20;
    while (!lanes_[awaited].pending.empty()) {
      std::deque<Work>& pending = lanes_[random_.below(cuda::kLanes)].pending;
      for (int turn = random_.below(kLongestTurn); turn > 0 && !pending.empty(); --turn) {
        if (lanes_[pending.front().leader].done() < pending.front().leader_done) break;
        pending.front().run();
        pending.pop_front();
      }
    }
  }

  static void run_product(const cuda::Product& p) {
    const size_t rows = p.rows;
    const size_t depth = p.depth;
    const size_t columns = p.columns;
    std::vector<float> right(p.right.values, p.right.values + depth * columns);
    for (size_t i = 0; p.right.transposed && i < right.size(); ++i) {
      right[i % depth * columns + i / depth] = p.right.values[i];
    }
    std::fill_n(p.result, rows * columns, 0);
    for (size_t row = 0; row < rows; ++row) {
      for (size_t k = 0; k < depth; ++k) {
        const float left = p.left.values[p.left.transposed ? k * rows + row : row * depth + k];
        for (size_t column = 0; column < columns; ++column) {
          p.result[row * columns + column] += left * right[k * columns + column];
        }
      }
    }
  }

  std::array<Queue, cuda::kLanes> lanes_;
  std::optional<Recording> recording_;
  Random random_;
};

}  // namespace qrush::testing
