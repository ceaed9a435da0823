// Repeats the updates that fixtures/make_pytorch_updates.py made with PyTorch.

#include <gtest/gtest.h>

#include <cstring>
#include <deque>
#include <fstream>

#include "agent/dqn.h"
#include "support/dense_reference.h"
#include "support/scripted_env.h"

namespace qrush {
namespace {

constexpr int kBatch = 9;

/// A Dqn that takes its weights and batches from the fixture's random stream.
class DrawnDqn final : public Dqn {
 public:
  DrawnDqn(const Config& config, EnvGroup& envs, ThreadPool& pool) : Dqn(config, envs, pool) {
    const Weights online = draw_weights();
    target_->set_weights(draw_weights());
    online_->set_weights(online);
  }

  /// Returns the loss.
  double update_on_a_drawn_batch() {
    frames_.clear();
    Batch& batch = learner_->batch() = {};
    draw_observations(batch.observations);
    draw_observations(batch.next_observations);
    for (int i = 0; i < kBatch; ++i) {
      batch.actions.push_back(random_.below(rule_.spec.action_count()));
      const auto reward = static_cast<float>(random_.uniform(-2, 2));
      batch.samples.push_back({reward, random_.chance(0.2) ? 0 : 0.99F, transitions_++});
      if (config_.noisy) batch.weights.push_back(1 / static_cast<float>(i + 1));
    }
    rollout_.log().begin_game(0);
    target();
    update();
    rollout_.log().end_game(0, 0, 0);
    return rollout_.log().ended().back().mean_loss;
  }

 private:
  Weights draw_weights() {
    Weights weights = architecture_.zero_weights();
    for (Tensor& tensor : weights) {
      const auto fan_in = static_cast<double>(tensor.values.size()) / tensor.shape[0];
      const double limit = tensor.shape.size() > 1 ? 2 / std::sqrt(fan_in) : 0.1;
      for (float& value : tensor.values) value = static_cast<float>(random_.uniform(-1, 1) * limit);
    }
    return weights;
  }

  void draw_observations(std::vector<const uint8_t*>& pointers) {
    const EnvSpec& spec = rule_.spec;
    for (int count = 0; count < kBatch * spec.history; ++count) {
      const Frame frame = frames_.emplace_back(spec).frame();
      for (float& value : frame.values) value = static_cast<float>(random_.uniform(-2, 2));
      for (size_t i = 0; i < frame.pixels.size(); ++i) {
        const double draw = random_.uniform();
        frame.pixels[i] = draw < 0.002 ? static_cast<uint8_t>(draw * 128'000) : 0;
        if (i / 84 >= 20 && i / 84 < 26) frame.pixels[i] = 140;
      }
      pointers.push_back(frames_.back().bytes().data());
    }
  }

  Random random_{0};
  std::deque<FrameBuffer> frames_;
  int64_t transitions_ = 0;
};

void expect_pytorch_results(const std::string& name, bool image, Config config) {
  std::ifstream file(QRUSH_FIXTURES "/pytorch_updates.txt");
  for (std::string word; file >> word && word != name;) continue;
  const auto next_number = [&] {
    double number = NAN;
    file >> number;
    return number;
  };

  EnvSpec spec{.channels = 6, .action_names = {"a", "b", "c"}};
  if (image) spec = {EnvSpec::Kind::kImage, 1, 84, 84, 4, {}, spec.action_names};
  config.hidden = image ? std::vector{512} : std::vector{100, 24};
  ThreadPool pool(2);
  const auto envs = testing::scripted_envs(spec, {}, 1, pool);
  DrawnDqn agent(config, *envs, pool);
  const Weights before = agent.weights();
  for (int update = 0; update < 10; ++update) {
    EXPECT_NEAR(agent.update_on_a_drawn_batch() / next_number(), 1, 1e-5)
        << "loss of update " << update;
  }

  const Weights after = agent.weights();
  for (size_t tensor = 0; tensor < after.size(); ++tensor) {
    const size_t size = after[tensor].values.size();
    std::vector<double> moved;
    std::vector<double> expected;
    for (size_t i = 0; i < size; i += size / 200 | 1) {
      moved.push_back(after[tensor].values[i] - before[tensor].values[i]);
      expected.push_back(next_number());
    }
    // Of the change alone, a hundredth of a weight or less. Among an image network's millions of
    // ReLUs, rounding opens one that PyTorch had shut, and that alone makes 1e-3 of it.
    EXPECT_LT(testing::relative_error(moved, expected), image ? 5e-3 : 2e-4) << after[tensor].name;
  }
}

TEST(PyTorch, AtariNetworkWithinItsClippingNorm) {
  Config config;
  config.max_gradient_norm = 100;
  expect_pytorch_results("atari_unclipped", true, config);
}

TEST(PyTorch, AtariNetworkClippedPerTensor) {
  Config config;
  config.gradient_clip = GradientClip::kPerTensor;
  config.max_gradient_norm = 0.1;
  config.adam_epsilon = 1e-7;
  expect_pytorch_results("atari_per_tensor", true, config);
}

TEST(PyTorch, SquaredLossClippedGlobally) {
  Config config;
  config.loss = Loss::kSquared;
  config.max_gradient_norm = 2;
  config.adam_epsilon = 1e-3;
  expect_pytorch_results("mlp_global", false, config);
}

TEST(PyTorch, NoisyLayersAndImportanceWeights) {
  Config config;
  config.noisy = true;
  config.max_gradient_norm = 0.5;
  config.adam_epsilon = 1e-4;
  expect_pytorch_results("mlp_noisy_weighted", false, config);
}

TEST(PyTorch, DoubleDuelingCategorical) {
  Config config;
  config.gradient_clip = GradientClip::kNone;
  config.double_q = true;
  config.dueling = true;
  config.atoms = 11;
  config.value_min = -3;
  config.value_max = 3;
  expect_pytorch_results("mlp_double_dueling_categorical", false, config);
}

}  // namespace
}  // namespace qrush
