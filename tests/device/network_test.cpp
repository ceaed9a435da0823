#include "device/network.h"

#include <gtest/gtest.h>

#include <cfloat>
#include <deque>

#include "base/simd_target.h"
#include "env/env_group.h"
#include "env/registry.h"
#include "support/dense_reference.h"
#include "support/devices.h"
#include "support/networks.h"

namespace qrush {
namespace {

using testing::DenseReference;
using testing::network_of;
using testing::plain_network;
using testing::relative_error;

constexpr double kTolerance = 1e-4;

/// Observations with the frames that they point to.
struct Inputs {
  void add(std::span<const uint8_t> frame) {
    pointers.push_back(frames.emplace_back(frame.begin(), frame.end()).data());
  }

  std::deque<std::vector<uint8_t>> frames;
  std::vector<const uint8_t*> pointers;
};

Architecture atari_network(int actions) {
  return plain_network({true, 4, {1, 84, 84}}, Config().convolutions, {512}, actions);
}

Inputs game_observations(const std::string& game, int count) {
  Config config;
  config.env = game;
  const auto env = make_env(config, 1);
  FrameBuffer frame(env->spec());
  env->reset(frame.frame());
  Random random(2);
  Inputs inputs;
  for (int step = 0; step < count * 20; ++step) {
    const int action = random.below(env->spec().action_count());
    if (env->step(action, frame.frame()).episode_over()) env->reset(frame.frame());
    if (step % 20 >= 16) inputs.add(frame.bytes());
  }
  return inputs;
}

/// Each element is drawn afresh with probability `density`, and is zero otherwise.
Inputs random_observations(const Input& input, int count, double density = 1) {
  Random random(3);
  Inputs inputs;
  const int elements = input.frame.channels * input.frame.height * input.frame.width;
  for (int frame = 0; frame < count * input.frames; ++frame) {
    std::vector<uint8_t> bytes(elements * (input.pixels ? 1 : sizeof(float)));
    for (int i = 0; i < elements; ++i) {
      if (!random.chance(density)) continue;
      const auto value = static_cast<float>(random.uniform(-2, 2));
      if (input.pixels) {
        bytes[i] = random.below(256);
      } else {
        std::memcpy(&bytes[i * sizeof(float)], &value, sizeof(float));
      }
    }
    inputs.add(bytes);
  }
  return inputs;
}

Weights random_weights(const Architecture& architecture) {
  Weights weights = initial_weights(architecture, Config(), Random(4));
  Random random(5);
  for (Tensor& tensor : weights) {
    if (!tensor.name.contains("norm")) continue;
    for (float& value : tensor.values) value += static_cast<float>(random.uniform(-0.5, 0.5));
  }
  return weights;
}

std::vector<float> random_slopes(size_t count) {
  Random random(count);
  std::vector<float> slopes(count);
  for (float& slope : slopes) slope = static_cast<float>(random.uniform(-1, 1));
  return slopes;
}

void persist(Sections& sections, Network& network, Trainer& trainer) {
  network.persist(sections, "network");
  trainer.persist(sections);
}

/// Has every kind of operation.
Config every_operation() {
  Config config;
  config.convolutions = {};
  config.residual_stages = {3};
  config.residual_blocks = 1;
  config.hidden = {5};
  config.layer_norm = config.dueling = true;
  config.dueling_streams = DuelingStreams::kSeparate;
  config.atoms = 2;
  return config;
}

class Conformance : public testing::DeviceTest {
 protected:
  void expect_reference_results(const Architecture& architecture, const Inputs& inputs);
};
INSTANTIATE_TEST_SUITE_P(, Conformance, ::testing::Values("cpu", "simulated_gpu", "gpu"),
                         Conformance::name);

void Conformance::expect_reference_results(const Architecture& architecture, const Inputs& inputs) {
  const Weights weights = random_weights(architecture);
  const Observations observations = inputs.pointers;
  const size_t frames = architecture.input.frames;
  const size_t outputs = architecture.output_count();
  const size_t batch = observations.size() / frames;
  std::vector<float> slopes = random_slopes(batch * outputs);

  DenseReference reference(architecture, weights);
  std::vector<double> expected;
  size_t on_a_kink = 0;
  for (size_t i = 0; i < batch; ++i) {
    const auto& q = reference.forward(observations.subspan(i * frames, frames));
    expected.insert(expected.end(), q.begin(), q.end());
    const auto own = std::span(slopes).subspan(i * outputs, outputs);
    // Where rounding decides whether a ReLU is open, two gradients are equally right.
    if (reference.margin() < 1e-6) {
      std::ranges::fill(own, 0);
      ++on_a_kink;
    }
    reference.backward({own.begin(), own.end()});
  }
  ASSERT_LE(on_a_kink, batch / 2);

  const int64_t usual_target = simd_target();
  for (const int64_t target : simd_targets()) {
    SCOPED_TRACE(hwy::TargetName(target));
    simd_target() = target;
    const auto network = device(architecture, {});
    network->set_weights(weights);
    const auto trainer = network->make_trainer({});
    // The first pass leaves rows behind that the second must not see.
    trainer->forward(random_observations(architecture.input, static_cast<int>(batch) + 1).pointers);
    EXPECT_LT(relative_error(trainer->forward(observations), expected), kTolerance);
    trainer->backward(slopes);
    const Weights gradients = trainer->gradients();
    for (size_t i = 0; i < gradients.size(); ++i) {
      EXPECT_LT(relative_error(gradients[i].values, reference.gradients[i]), kTolerance)
          << gradients[i].name;
    }
    if (GetParam() != "cpu") break;  // No other device has code for each instruction set.
  }
  simd_target() = usual_target;
}

TEST(DenseReference, PassesFiniteDifferences) {
  const Architecture architecture = network_of(every_operation(), {true, 2, {1, 5, 6}}, 2);
  const Inputs inputs = random_observations(architecture.input, 1);
  DenseReference reference(architecture, random_weights(architecture));
  const auto loss = [&] {
    const auto& q = reference.forward(inputs.pointers);
    return 0.7 * q[0] - 1.3 * q[1];
  };
  loss();
  reference.backward({0.7, -1.3, 0, 0});
  for (size_t tensor = 0; tensor < reference.parameters.size(); ++tensor) {
    constexpr double kStep = 1e-6;
    std::vector<double> differences;
    for (double& parameter : reference.parameters[tensor]) {
      const double saved = std::exchange(parameter, parameter + kStep);
      const double above = loss();
      parameter = saved - kStep;
      differences.push_back((above - loss()) / (2 * kStep));
      parameter = saved;
    }
    EXPECT_NE(differences, std::vector<double>(differences.size()));
    EXPECT_LT(relative_error(reference.gradients[tensor], differences), 1e-6);
  }
}

TEST_P(Conformance, MatchesTheReferenceOnRealGames) {
  for (const auto& [game, batch] : {std::pair("breakout", 33), std::pair("pong", 7),
                                    std::pair("seaquest", 5), std::pair("enduro", 1)}) {
    SCOPED_TRACE(game);
    expect_reference_results(atari_network(6), game_observations(game, batch));
  }
}

TEST_P(Conformance, MatchesTheReferenceOnRandomImages) {
  const Architecture architecture = atari_network(18);
  expect_reference_results(architecture, random_observations(architecture.input, 3));
}

TEST_P(Conformance, MatchesTheReferenceOnOtherLayers) {
  const std::vector<Architecture> architectures{
      plain_network({true, 2, {3, 23, 30}}, {{70, 8, 4}, {9, 2, 2}}, {130, 17}, 65),
      plain_network({true, 1, {3, 11, 9}}, {{5, 3, 2}, {20, 1, 1}, {3, 2, 3}}, {}, 3),
      plain_network({true, 3, {1, 20, 20}}, {{16, 6, 3}, {8, 5, 1}}, {24}, 1),
      plain_network({true, 1, {1, 9, 13}}, {}, {40}, 4),
      plain_network({false, 1, {4}}, {}, {256, 256}, 2),
      plain_network({false, 2, {75}}, {}, {24, 24}, 7),
      plain_network({false, 1, {8}}, {}, {64, 50}, 4),
      plain_network({false, 1, {6}}, {}, {}, 2)};
  for (const Architecture& architecture : architectures) {
    for (const double density : {1.0, 0.01}) {
      SCOPED_TRACE(architecture.parameter_count());
      expect_reference_results(architecture, random_observations(architecture.input, 67, density));
    }
  }
}

TEST_P(Conformance, MatchesTheReferenceOnEveryOperation) {
  Config wide = every_operation();
  wide.residual_stages = {70};
  wide.hidden = {130, 70};
  Config impala;
  impala.convolutions = {{6, 2, 1}};
  impala.residual_stages = {16, 32};
  Config streams;
  streams.hidden = {80};
  streams.dueling = true;
  streams.dueling_streams = DuelingStreams::kSeparate;
  streams.convolutions = {{9, 3, 2}};
  const std::vector<Architecture> architectures{
      network_of(every_operation(), {true, 2, {3, 9, 8}}, 3),
      network_of(wide, {true, 1, {2, 4, 5}}, 40),
      network_of(impala, {true, 1, {1, 12, 11}}, 2),
      network_of(streams, {true, 1, {1, 9, 9}}, 3),
      network_of(streams, {false, 2, {3}}, 3),
      network_of(wide, {false, 1, {7}}, 2)};
  for (const Architecture& architecture : architectures) {
    for (const double density : {1.0, 0.02}) {
      SCOPED_TRACE(architecture.parameter_count());
      expect_reference_results(architecture, random_observations(architecture.input, 19, density));
    }
  }
}

// No setting gives these: a sparse layer that reads no ReLU, a value added to itself, and a wide
// window with a stride.
TEST_P(Conformance, MatchesTheReferenceOnOtherLists) {
  Architecture network{{true, 1, {2, 9, 10}}};
  const ValueId padded = network.add(op::Linear{5, {5, 3, 2, 2}}, {kInputValue}, "padded");
  const ValueId doubled = network.add(op::Add{}, {padded, padded});
  const ValueId joined = network.add(op::Join{}, {doubled, network.add(op::Relu{}, {padded})});
  const ValueId plain = network.add(op::Linear{4, {2, 2}}, {joined}, "plain");
  const ValueId hidden =
      network.add_dense(70, network.add(op::MaxPool{{2, 2, 2}}, {plain}), "hidden");
  network.add(op::Relu{}, {network.add_dense(9, hidden, "head")});
  expect_reference_results(network, random_observations(network.input, 11, 0.05));
}

// Inputs that vanish for hundreds of steps put their rows to sleep; plain Adam never pauses.
TEST_P(Conformance, SleepingRowsFollowPlainAdam) {
  const Architecture architecture = plain_network({false, 1, {40}}, {}, {}, 3);
  const auto network = device(architecture, {});
  network->set_weights(random_weights(architecture));
  const auto trainer = network->make_trainer({});
  constexpr int kSteps = 2000;
  const Inputs inputs = random_observations(architecture.input, kSteps, 0.004);
  const std::vector<float> slopes = random_slopes(3);

  const std::vector<float> initial = network->weights()[0].values;
  std::vector<double> expected(initial.begin(), initial.end());
  std::vector<double> means(expected.size());
  std::vector<double> squares(expected.size());
  for (int step = 1; step <= kSteps; ++step) {
    trainer->forward(Observations(inputs.pointers).subspan(step - 1, 1));
    trainer->backward(slopes);
    const std::vector<float> gradient = trainer->gradients()[0].values;
    trainer->apply(1e-2);
    for (size_t i = 0; i < expected.size(); ++i) {
      means[i] = 0.9 * means[i] + 0.1 * gradient[i];
      squares[i] = 0.999 * squares[i] + 0.001 * gradient[i] * gradient[i];
      expected[i] -= 1e-2 * means[i] / (1 - std::pow(0.9, step)) /
                     (std::sqrt(squares[i] / (1 - std::pow(0.999, step))) + 1e-8);
    }
  }
  EXPECT_LT(relative_error(network->weights()[0].values, expected), 1e-5);
}

// Training moves units about in memory; nothing outside may notice.
TEST_P(Conformance, KeepsItsFunctionAndResumesExactlyWhileUnitsAreReordered) {
  const Architecture architecture = plain_network({false, 1, {5}}, {}, {150, 70}, 3);
  const Inputs inputs = random_observations(architecture.input, 2);
  const std::vector<float> slopes = random_slopes(6);
  const auto train = [&](Trainer& trainer, int steps, double learning_rate) {
    for (int step = 0; step < steps; ++step) {
      trainer.forward(inputs.pointers);
      trainer.backward(slopes);
      trainer.apply(learning_rate);
    }
  };
  const auto network = device(architecture, {});
  const auto follower = device(architecture, {});
  const Weights initial = random_weights(architecture);
  network->set_weights(initial);
  follower->set_weights(initial);
  const auto trainer = network->make_trainer({});
  train(*trainer, 256, 0);
  EXPECT_EQ(network->weights(), initial);
  follower->move_towards(*network, 0.5F);
  EXPECT_EQ(follower->weights(), initial);

  // Under a constant gradient Adam's step is the learning rate, if the moments moved along too.
  trainer->forward(inputs.pointers);
  trainer->backward(slopes);
  const Weights gradients = trainer->gradients();
  trainer->apply(1e-3);
  const Weights stepped = network->weights();
  for (size_t tensor = 0; tensor < stepped.size(); ++tensor) {
    for (size_t i = 0; i < stepped[tensor].values.size(); ++i) {
      const float gradient = gradients[tensor].values[i];
      ASSERT_NEAR(initial[tensor].values[i] - stepped[tensor].values[i],
                  1e-3 * gradient / (std::abs(gradient) + 1e-8), 1e-5);
    }
  }

  train(*trainer, 200, 1e-3);
  MemorySections saved;
  persist(saved, *network, *trainer);
  const auto restored = device(architecture, {});
  const auto restored_trainer = restored->make_trainer({});
  persist(saved.rewind(), *restored, *restored_trainer);
  train(*trainer, 200, 1e-3);
  train(*restored_trainer, 200, 1e-3);
  EXPECT_TRUE(restored->weights() == network->weights());
}

TEST_P(Conformance, TakesCentredRmsPropSteps) {
  const Architecture architecture = plain_network({false, 1, {1}}, {}, {}, 1);
  const auto network = device(architecture, {});
  const auto trainer = network->make_trainer({.optimizer = Optimizer::kRmsProp, .epsilon = 0.01});
  const float input = 1;
  const auto* frame = reinterpret_cast<const uint8_t*>(&input);
  for (const float gradient : {2.0F, -1.0F}) {
    trainer->forward({&frame, 1});
    trainer->backward({&gradient, 1});
    trainer->apply(0.1);
  }
  // The means are 0.1 and then 0.045, and the mean squares 0.2 and 0.24.
  EXPECT_NEAR(network->weights()[0].values[0], -0.2 / std::sqrt(0.2) + 0.1 / std::sqrt(0.247975),
              1e-6);
}

TEST_P(Conformance, LetsAnOverflowReachTheOutput) {
  const Architecture architecture = plain_network({false, 1, {1}}, {}, {3, 3, 3}, 1);
  Weights weights = architecture.zero_weights();
  for (Tensor& tensor : weights) std::ranges::fill(tensor.values, FLT_MAX);
  const auto network = device(architecture, {});
  network->set_weights(weights);
  const float input = 1;
  const auto* frame = reinterpret_cast<const uint8_t*>(&input);
  EXPECT_FALSE(std::isfinite(network->make_pass()->forward({&frame, 1})[0]));
}

TEST_P(Conformance, BlendsTowardsAnother) {
  const Architecture architecture = plain_network({false, 1, {3}}, {}, {5}, 2);
  const auto source = device(architecture, {});
  const auto target = device(architecture, {});
  source->set_weights(random_weights(architecture));
  target->move_towards(*source, 0.25F);
  EXPECT_EQ(target->weights()[2].values[7], 0.25F * source->weights()[2].values[7]);
  target->move_towards(*source, 1);
  EXPECT_EQ(target->weights(), random_weights(architecture));
}

// Long enough for the CPU to reorder units, and to let rows fall asleep.
TEST_P(Conformance, TakesOverTheCpusStateAndHandsItBack) {
  const Architecture architecture = plain_network({false, 1, {40}}, {}, {70}, 3);
  constexpr int kSteps = 400;
  const Inputs inputs = random_observations(architecture.input, 3 * kSteps, 0.004);
  const std::vector<float> slopes = random_slopes(3);
  const auto train_on = [&](const std::vector<Device>& devices) {
    MemorySections saved;
    Weights weights;
    for (size_t step = 0; const Device& on : devices) {
      const auto network = on(architecture, {});
      const auto trainer = network->make_trainer({.epsilon = 1e-3});
      network->set_weights(random_weights(architecture));
      if (step > 0) persist(saved.rewind(), *network, *trainer);
      for (const size_t end = step + kSteps; step < end; ++step) {
        trainer->forward(Observations(inputs.pointers).subspan(step, 1));
        trainer->backward(slopes);
        trainer->apply(1e-3);
      }
      saved = {};
      persist(saved, *network, *trainer);
      weights = network->weights();
    }
    return weights[0].values;
  };
  const Device cpu = cpu_device(pool);
  EXPECT_LT(relative_error(train_on({cpu, device, cpu}), train_on({cpu, cpu, cpu})), 1e-5);
}

TEST_P(Conformance, TrainsOneNetworkThroughAnother) {
  const Architecture architecture = plain_network({false, 1, {5}}, {}, {150, 70}, 3);
  const Inputs inputs = random_observations(architecture.input, 2);
  const auto shared = device(architecture, {});
  const auto copy = device(architecture, {});
  const Weights frozen = random_weights(architecture);
  copy->set_weights(frozen);
  const auto trainer = shared->make_trainer_through(*copy, {});
  constexpr int kSteps = 300;
  Weights gradients;
  for (int step = 0; step < kSteps; ++step) {
    trainer->forward(inputs.pointers);
    trainer->backward(random_slopes(6));
    if (step == 0) gradients = trainer->gradients();
    trainer->apply(1e-3);
  }
  EXPECT_EQ(copy->weights(), frozen);
  // The gradient never changes, so each of Adam's steps is the learning rate.
  const Weights moved = shared->weights();
  for (size_t tensor = 0; tensor < moved.size(); ++tensor) {
    std::vector<double> expected;
    for (const float gradient : gradients[tensor].values) {
      expected.push_back(-kSteps * 1e-3 * gradient / (std::abs(gradient) + 1e-8));
    }
    EXPECT_LT(relative_error(moved[tensor].values, expected), 1e-3) << moved[tensor].name;
  }
}

TEST(CpuNetwork, GivesAnObservationTheSameBitsInAnyBatch) {
  ThreadPool pool(1);
  const auto network = make_cpu_network(atari_network(4), pool);
  network->set_weights(random_weights(atari_network(4)));
  Inputs inputs = game_observations("space_invaders", 5);
  const Inputs noise = random_observations(atari_network(4).input, 4);
  inputs.pointers.insert(inputs.pointers.end(), noise.pointers.begin(), noise.pointers.end());
  const auto whole = network->make_pass();
  const auto single = network->make_pass();
  const std::span<const float> q = whole->forward(inputs.pointers);
  for (size_t i = 0; i < q.size(); i += 4) {
    EXPECT_TRUE(std::ranges::equal(single->forward(Observations(inputs.pointers).subspan(i, 4)),
                                   q.subspan(i, 4)));
  }
}

TEST(CpuNetwork, LeavesTheCallersFloatingPointMode) {
  const Architecture architecture = plain_network({false, 1, {3}}, {}, {5}, 2);
  ThreadPool pool(1);
  const auto network = make_cpu_network(architecture, pool);
  network->make_pass()->forward(random_observations(architecture.input, 1).pointers);
  const volatile float smallest = FLT_MIN;
  EXPECT_GT(smallest / 4, 0);
}

}  // namespace
}  // namespace qrush
