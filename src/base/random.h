#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>
#include <span>
#include <utility>

#include "qrush/archive.h"

namespace qrush {

/// Each use of randomness has a stream of its own, so that none disturbs another.
enum class Stream : uint64_t { kWeights = 1, kEnv, kExploration, kSampler, kEvaluation, kNoise };

/// SplitMix64. The standard distributions are not used, as their results differ between libraries.
class Random {
 public:
  explicit Random(uint64_t seed = 0) : state_(mix(seed)) {}
  Random(uint64_t seed, Stream stream, uint64_t index = 0)
      : state_(mix(mix(mix(seed) + static_cast<uint64_t>(stream)) + index)) {}

  uint64_t bits() { return mix(state_ += 0x9E3779B97F4A7C15); }

  /// In [0, 1).
  double uniform() { return static_cast<double>(bits() >> 11) * 0x1p-53; }
  double uniform(double low, double high) { return low + (high - low) * uniform(); }

  /// In [0, count). The bias is below count / 2^53.
  template <class Integer>
  Integer below(Integer count) {
    return static_cast<Integer>(uniform() * static_cast<double>(count));
  }

  /// Standard normal, by Box and Muller's method.
  float normal() {
    const float radius = std::sqrt(-2 * std::log(static_cast<float>(1 - uniform())));
    return radius * std::cos(static_cast<float>(2 * std::numbers::pi * uniform()));
  }

  bool chance(double probability) { return uniform() < probability; }

  template <class T>
  void shuffle(std::span<T> values) {
    for (size_t size = values.size(); size > 1; --size) {
      std::swap(values[size - 1], values[below(size)]);
    }
  }

  void persist(Archive& archive) { archive(state_); }

 private:
  static uint64_t mix(uint64_t z) {
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9;
    z = (z ^ (z >> 27)) * 0x94D049BB133111EB;
    return z ^ (z >> 31);
  }

  uint64_t state_;
};

}  // namespace qrush
