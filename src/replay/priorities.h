#pragma once

#include <cstdint>
#include <span>

#include "base/arena.h"
#include "qrush/archive.h"

namespace qrush {

/// Weights of slots, in a binary tree of sums, to draw slots in proportion to them.
class Priorities {
 public:
  static constexpr size_t kMaxBytesPerSlot = 4 * sizeof(double);

  explicit Priorities(int64_t slots);

  double total() const { return sums_[1]; }
  double of(int64_t slot) const { return sums_[leaves_ + slot]; }
  /// The largest that was ever set, and at least 1.
  double highest() const { return highest_; }

  /// `priority` is above zero.
  void set(int64_t slot, double priority);

  /// The slot at which the running sum passes `mass`. It has a priority, even if rounding has put
  /// `mass` beyond the total.
  int64_t find(double mass) const;

  /// The first `used_slots` are those that have been set.
  void persist(Archive& archive, int64_t used_slots);

 private:
  size_t leaves_;
  Arena arena_;
  /// Node i has children 2i and 2i + 1. Each sum is recomputed from them, so none drifts.
  std::span<double> sums_;
  double highest_ = 1;
};

}  // namespace qrush
