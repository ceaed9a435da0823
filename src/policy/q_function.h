#pragma once

#include <memory>
#include <span>

#include "base/thread_pool.h"
#include "nn/observations.h"
#include "nn/weights.h"
#include "qrush/config.h"
#include "qrush/env.h"

namespace qrush {

/// A trained network that gives action values, on the CPU; for an actor-critic, the policy's
/// probabilities stand for them. One thread uses it at a time.
class QFunction {
 public:
  /// Throws Error unless `weights` has exactly the tensors of the network that `config` describes.
  QFunction(const Config& config, const EnvSpec& spec, const Weights& weights, ThreadPool& pool);
  ~QFunction();

  /// Q(s, a) as [observation][action], for any number of observations; valid until the next call.
  std::span<const float> operator()(Observations observations);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace qrush
