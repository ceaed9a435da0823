#include "replay/priorities.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace qrush {

Priorities::Priorities(int64_t slots)
    : leaves_(std::bit_ceil(static_cast<size_t>(slots))), sums_(arena_.take<double>(2 * leaves_)) {}

void Priorities::set(int64_t slot, double priority) {
  highest_ = std::max(highest_, priority);
  size_t node = leaves_ + slot;
  sums_[node] = priority;
  while ((node /= 2) > 0) sums_[node] = sums_[2 * node] + sums_[2 * node + 1];
}

int64_t Priorities::find(double mass) const {
  size_t node = 1;
  while (node < leaves_) {
    node *= 2;
    if (mass >= sums_[node] && sums_[node + 1] > 0) mass -= sums_[node++];
  }
  return static_cast<int64_t>(node - leaves_);
}

void Priorities::persist(Archive& archive, int64_t used_slots) {
  const auto sound = [](double priority) { return priority > 0 && std::isfinite(priority); };
  archive(highest_);
  archive.bytes(std::as_writable_bytes(sums_.subspan(leaves_, used_slots)));
  if (!archive.loading()) return;
  for (int64_t slot = 0; slot < used_slots; ++slot) {
    Archive::require(sound(of(slot)) && sound(highest_), "priority");
    set(slot, of(slot));
  }
}

}  // namespace qrush
