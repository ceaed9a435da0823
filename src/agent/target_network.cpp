#include "agent/target_network.h"

#include <algorithm>

namespace qrush {
namespace {

bool worth_remembering(const Config& config, int actions) {
  // A distribution, or very many actions, would take more memory than the transition itself.
  constexpr int kMaxActions = 32;
  constexpr double kMinDrawsPerTransition = 0.05;
  if (config.noisy) return false;
  if (config.atoms > 1 || actions > kMaxActions) return false;
  if (config.algorithm == Algorithm::kFittedQ || config.target_update_every == 0) return true;
  const double draws_per_step = static_cast<double>(config.batch_size) * config.updates_per_train /
                                static_cast<double>(config.train_every);
  const auto frozen_steps = std::max(config.target_update_every, config.train_every);
  return draws_per_step * static_cast<double>(frozen_steps) >=
         kMinDrawsPerTransition * static_cast<double>(config.replay_capacity);
}

}  // namespace

TargetNetwork::TargetNetwork(const Config& config, const EnvSpec& spec, const Device& device)
    : network_(config, spec, device), values_{spec.action_count(), 1, {}, {}} {
  if (!worth_remembering(config, spec.action_count())) return;
  stamps_ = arena_.take<Stamp>(config.replay_capacity);
  remembered_ = arena_.take<float>(stamps_.size() * spec.action_count());
}

const ActionValues& TargetNetwork::next_values(const Batch& batch) {
  if (stamps_.empty()) return pass_(batch.next_observations);

  const size_t actions = network_.actions();
  const size_t history = network_.spec.history;
  const auto entry_of = [&](int i) { return batch.samples[i].last_transition % stamps_.size(); };
  for (int i = 0; i < batch.size(); ++i) {
    __builtin_prefetch(&stamps_[entry_of(i)]);
    __builtin_prefetch(&remembered_[entry_of(i) * actions]);
  }
  missed_entries_.clear();
  missed_observations_.clear();
  for (int i = 0; i < batch.size(); ++i) {
    const Stamp wanted{batch.samples[i].last_transition, version_};
    const size_t entry = entry_of(i);
    if (stamps_[entry] == wanted) continue;
    stamps_[entry] = wanted;
    missed_entries_.push_back(entry);
    const auto frames = std::span(batch.next_observations).subspan(i * history, history);
    for (const uint8_t* frame : frames) missed_observations_.push_back(frame);
  }

  const ActionValues& fresh = pass_(missed_observations_);
  for (size_t i = 0; i < missed_entries_.size(); ++i) {
    std::copy_n(&fresh.q[i * actions], actions, &remembered_[missed_entries_[i] * actions]);
  }
  values_.q.resize(batch.size() * actions);
  for (int i = 0; i < batch.size(); ++i) {
    std::copy_n(&remembered_[entry_of(i) * actions], actions, &values_.q[i * actions]);
  }
  return values_;
}

void TargetNetwork::follow(const QNetwork& online, double tau) {
  network_.device->move_towards(*online.device, static_cast<float>(tau));
  ++version_;
}

void TargetNetwork::persist(Archive& archive) {
  archive(network_);
  if (archive.loading()) ++version_;
}

}  // namespace qrush
