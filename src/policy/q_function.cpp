#include "policy/q_function.h"

#include "device/q_pass.h"
#include "objective/actor_critic.h"

namespace qrush {
namespace {

// Bounds the working memory; larger batches are no faster per observation.
constexpr size_t kObservationsPerPass = 128;

}  // namespace

struct QFunction::Parts {
  Parts(const Config& config, const EnvSpec& spec, ThreadPool& pool)
      : history(spec.history),
        actions(spec.action_count()),
        architecture(network_architecture(config, spec)),
        network(make_cpu_network(architecture, pool)),
        values(*network, spec, config.network_form, make_objective(config)),
        policy(config.algorithm == Algorithm::kA3c ? network->make_pass() : nullptr) {}

  void append(Observations observations) {
    if (!policy) {
      const float* first = values(observations).q.first;
      q.insert(q.end(), first, first + observations.size() / history * actions);
      return;
    }
    for (auto heads = policy->forward(observations); !heads.empty();
         heads = heads.subspan(actions + 1)) {
      q.resize(q.size() + actions);
      policy_probabilities(heads, {}, std::span(q).last(actions));
    }
  }

  size_t history;
  size_t actions;
  Architecture architecture;
  std::unique_ptr<Network> network;
  QPass values;
  /// Only for an actor-critic.
  std::unique_ptr<Pass> policy;
  std::vector<float> q;
};

QFunction::QFunction(const Config& config, const EnvSpec& spec, const Weights& weights,
                     ThreadPool& pool)
    : parts_(std::make_unique<Parts>(config, spec, pool)) {
  parts_->network->set_model(weights, parts_->architecture.input);
}

QFunction::~QFunction() = default;

std::span<const float> QFunction::operator()(Observations observations) {
  parts_->q.clear();
  while (!observations.empty()) {
    const size_t frames = std::min(observations.size(), kObservationsPerPass * parts_->history);
    parts_->append(observations.first(frames));
    observations = observations.subspan(frames);
  }
  return parts_->q;
}

}  // namespace qrush
