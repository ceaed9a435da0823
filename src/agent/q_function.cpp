#include "agent/q_function.h"

#include "agent/q_network.h"

namespace qrush {
namespace {

// Bounds the working memory; larger batches are no faster per observation.
constexpr size_t kObservationsPerPass = 128;

}  // namespace

struct QFunction::Parts {
  Parts(const Config& config, const EnvSpec& spec, ThreadPool& pool)
      : network(config, spec, pool) {}

  QNetwork network;
  QPass pass{network};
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
    const std::vector<float>& q = parts_->pass(observations.first(frames)).q;
    parts_->q.insert(parts_->q.end(), q.begin(), q.end());
    observations = observations.subspan(frames);
  }
  return parts_->q;
}

}  // namespace qrush
