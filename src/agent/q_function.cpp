#include "agent/q_function.h"

#include "agent/q_network.h"
#include "math/actor_critic.h"

namespace qrush {
namespace {

// Bounds the working memory; larger batches are no faster per observation.
constexpr size_t kObservationsPerPass = 128;

}  // namespace

struct QFunction::Parts {
  Parts(const Config& config, const EnvSpec& spec, ThreadPool& pool)
      : network(config, spec, cpu_device(pool)),
        policy(config.algorithm == Algorithm::kA3c ? network.device->make_pass() : nullptr) {}

  void append(Observations observations) {
    if (!policy) {
      const std::vector<float>& values = pass(observations).q;
      q.insert(q.end(), values.begin(), values.end());
      return;
    }
    const size_t actions = network.actions();
    for (auto heads = policy->forward(observations); !heads.empty();
         heads = heads.subspan(actions + 1)) {
      q.resize(q.size() + actions);
      policy_probabilities(heads, {}, std::span(q).last(actions));
    }
  }

  QNetwork network;
  QPass pass{network};
  /// Only for an actor-critic.
  std::unique_ptr<Pass> policy;
  std::vector<float> q;
};

QFunction::QFunction(const Config& config, const EnvSpec& spec, const Weights& weights,
                     ThreadPool& pool)
    : parts_(std::make_unique<Parts>(config, spec, pool)) {
  parts_->network.device->set_weights(weights);
}

QFunction::~QFunction() = default;

std::span<const float> QFunction::operator()(Observations observations) {
  parts_->q.clear();
  while (!observations.empty()) {
    const size_t frames =
        std::min(observations.size(), kObservationsPerPass * parts_->network.spec.history);
    parts_->append(observations.first(frames));
    observations = observations.subspan(frames);
  }
  return parts_->q;
}

}  // namespace qrush
