#pragma once

#include <cmath>

#include "nn/weights.h"
#include "qrush/archive.h"

namespace qrush {

/// The network with the highest score so far.
struct BestModel {
  /// Empty until there is one.
  Weights weights;
  /// NaN if it was earned in what may have been another environment.
  double score = 0;
  int64_t steps = 0;

  bool needs_new_score() const { return !weights.empty() && std::isnan(score); }

  /// A tie goes to the later network, which has learned more.
  bool beaten_by(double other_score) const { return weights.empty() || other_score >= score; }

  /// `layout` has the names and shapes of the network's tensors.
  void persist(Archive& archive, const Weights& layout) {
    bool present = !weights.empty();
    archive(present, score, steps);
    if (archive.loading() && present) weights = layout;
    for (Tensor& tensor : weights) archive.bytes(std::as_writable_bytes(std::span(tensor.values)));
  }
};

}  // namespace qrush
