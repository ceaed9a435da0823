#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include "base/arithmetic.h"
#include "replay/replay.h"

namespace qrush {

/// Passes over all of a replay's transitions, each in a new random order, in minibatches.
class Epochs {
 public:
  Epochs(const Replay& replay, const Config& config)
      : replay_(replay), count_(config.fit_epochs), batch_size_(config.batch_size) {}

  int64_t minibatches() const { return count_ * minibatches_per_epoch(); }

  /// The transitions of a minibatch. `number` counts up from zero to `minibatches()`.
  std::span<const int64_t> minibatch(int64_t number, Random& random) {
    if (number == 0) {
      order_.resize(replay_.size());
      std::ranges::iota(order_, replay_.oldest());
    }
    const int64_t first = number % minibatches_per_epoch() * batch_size_;
    if (first == 0) random.shuffle(std::span(order_));
    return std::span(order_).subspan(first, std::min(batch_size_, replay_.size() - first));
  }

  /// Between two minibatches, and after the replay.
  void persist(Archive& archive) {
    archive(order_);
    const auto is_held = [&](int64_t number) { return replay_.holds(number); };
    Archive::require(std::ssize(order_) == replay_.size() && std::ranges::all_of(order_, is_held),
                     "order of transitions");
  }

 private:
  int64_t minibatches_per_epoch() const { return divide_up(replay_.size(), batch_size_); }

  const Replay& replay_;
  int count_;
  int64_t batch_size_;
  std::vector<int64_t> order_;
};

}  // namespace qrush
