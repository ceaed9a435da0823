#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "qrush/config.h"
#include "qrush/env.h"

namespace qrush {

struct ModelFile;

struct EvalOptions {
  int episodes = 10;
  uint64_t seed = 0;
  /// The chance of a random action. If unset, the model's `eval_epsilon`.
  std::optional<double> epsilon{};
  /// A game that has not ended after this many steps is cut off.
  int64_t max_episode_steps = 1'000'000;
  /// The caller's own environment. If empty, the native one that the model names.
  EnvFactory env{};
  /// Environments that play at once; the scores depend on it. One alone is stepped on the caller's
  /// thread.
  int concurrent_games = 8;
  /// Called on the caller's thread before each step. It may throw, to abandon the evaluation.
  std::function<void()> poll{};
};

/// True scores of whole games.
struct Evaluation {
  std::vector<double> scores;
  std::vector<int64_t> lengths;

  double mean() const;
  /// Of the scores themselves: the divisor is their count.
  double standard_deviation() const;
};

/// A trained network. One thread uses it at a time.
///
/// An observation is `spec().history` frames, oldest first: floats for a vector environment and
/// bytes for an image one. Observations of the wrong type or size get a UsageError.
class Policy {
 public:
  /// `path` is a model file, or a run directory, which stands for its best model. Zero `threads`
  /// means one for each core. Throws Error for a file that is damaged or from a newer release.
  explicit Policy(const std::filesystem::path& path, int threads = 1);
  /// For the library's own use, as is `model`.
  Policy(ModelFile model, int threads);
  Policy(Policy&&) noexcept;
  Policy& operator=(Policy&&) noexcept;
  ~Policy();

  /// The settings that acting depends on; the others have their defaults.
  const Config& config() const;
  const EnvSpec& spec() const;
  int64_t trained_steps() const;
  const ModelFile& model() const;

  /// For each action of `spec()`, its number in Gymnasium's environment. It differs from the
  /// action's index only where the `actions` setting chose among an Atari game's actions.
  std::span<const int> action_numbers() const;

  /// For a model of a Gymnasium environment, its spaces as docs/files.md describes; else empty.
  const std::string& spaces_json() const;

  /// Q as [observation][action of `spec()`], for any number of observations one after another.
  std::vector<float> q_values(std::span<const float> observations);
  std::vector<float> q_values(std::span<const uint8_t> observations);

  /// The best action for one observation, as one of `action_numbers()`. `allowed` is empty, or has
  /// a byte for each action of `spec()` that is zero if the action may not be taken.
  int act(std::span<const float> observation, std::span<const uint8_t> allowed = {});
  int act(std::span<const uint8_t> observation, std::span<const uint8_t> allowed = {});

  /// Writes a model file.
  void save(const std::filesystem::path& file) const;

  /// Writes the network as an ONNX graph from a batch of observations to their Q-values.
  void export_onnx(const std::filesystem::path& file) const;

 private:
  friend Evaluation evaluate(Policy& policy, const EvalOptions& options);

  struct Parts;
  std::unique_ptr<Parts> parts_;
};

/// Plays `options.episodes` games. The result does not depend on the policy's threads.
Evaluation evaluate(Policy& policy, const EvalOptions& options = {});

}  // namespace qrush
