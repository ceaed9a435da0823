#include "device/cpu/remembered_values.h"

#include <algorithm>

namespace qrush::cpu {

RememberedValues::RememberedValues(int64_t transitions, const EnvSpec& spec)
    : actions_(spec.action_count()),
      history_(spec.history),
      stamps_(arena_.take<Stamp>(transitions)),
      remembered_(arena_.take<float>(transitions * actions_)) {}

BatchValues RememberedValues::operator()(const Batch& batch, QPass& pass, int64_t version) {
  const auto entry_of = [&](int i) { return batch.samples[i].last_transition % stamps_.size(); };
  for (int i = 0; i < batch.size(); ++i) {
    __builtin_prefetch(&stamps_[entry_of(i)]);
    __builtin_prefetch(&remembered_[entry_of(i) * actions_]);
  }
  missed_entries_.clear();
  missed_observations_.clear();
  for (int i = 0; i < batch.size(); ++i) {
    const Stamp wanted{batch.samples[i].last_transition, version};
    const size_t entry = entry_of(i);
    if (stamps_[entry] == wanted) continue;
    stamps_[entry] = wanted;
    missed_entries_.push_back(entry);
    const auto frames = std::span(batch.next_observations).subspan(i * history_, history_);
    for (const uint8_t* frame : frames) missed_observations_.push_back(frame);
  }

  const BatchValues fresh = pass(missed_observations_);
  for (size_t i = 0; i < missed_entries_.size(); ++i) {
    std::ranges::copy(fresh.q[i], &remembered_[missed_entries_[i] * actions_]);
  }
  q_.resize(batch.size() * actions_);
  for (int i = 0; i < batch.size(); ++i) {
    std::copy_n(&remembered_[entry_of(i) * actions_], actions_, &q_[i * actions_]);
  }
  return {{q_.data(), actions_}, {q_.data(), actions_}};
}

}  // namespace qrush::cpu
