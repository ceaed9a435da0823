#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <vector>

#include "qrush/policy.h"

// Two ways to write the .npz file that the setting `dataset` names.
// docs/warm-and-offline.md describes it.

namespace qrush {

struct RecordOptions {
  int64_t steps = 100'000;
  /// These are as in EvalOptions.
  uint64_t seed = 0;
  std::optional<double> epsilon{};
  EnvFactory env{};
  std::function<void()> poll{};
};

/// Writes so many steps of a policy's play, and gives the scores of the games that ended in them.
Evaluation record(Policy& policy, const std::filesystem::path& file,
                  const RecordOptions& options = {});

/// Play from elsewhere, in its order. Observations lie one after another, as Frame has them.
struct Transitions {
  std::vector<float> observations{};
  std::vector<int> actions{};
  std::vector<double> rewards{};
  std::vector<float> next_observations{};
  std::vector<bool> terminated{};
  std::vector<bool> truncated{};
};

void write_dataset(const Transitions& transitions, const std::filesystem::path& file);

}  // namespace qrush
