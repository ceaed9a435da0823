#include "replay/replay.h"

#include <gmock/gmock.h>

#include <numeric>

#include "base/memory_archive.h"
#include "base/resources.h"

namespace qrush {
namespace {

using Bytes = std::vector<uint8_t>;
using Stack = std::vector<Bytes>;

/// Keeps everything whole, with no links, ring or packing to get wrong.
struct NaiveReplay {
  struct Entry {
    Stack observation;
    Stack next_observation;
    int action;
    float reward;
    bool terminal;
    int episode;
  };

  std::vector<Entry> entries;
};

/// Plays made-up episodes into a Replay and a NaiveReplay alike.
class Player {
 public:
  Player(const ReplayOptions& options, uint64_t seed)
      : options_(options), random_(seed), stacks_(options.lanes), episodes_(options.lanes, -1) {}

  void step(Replay& replay, int lane, bool ends, bool terminal) {
    Stack& stack = stacks_[lane];
    if (episodes_[lane] < 0) {
      const Bytes first = changed(Bytes(options_.frame_bytes, 7));
      const bool repeat = options_.padding == EnvSpec::Padding::kRepeat;
      stack.assign(options_.history, repeat ? first : Bytes(options_.frame_bytes));
      stack.back() = first;
      episodes_[lane] = episode_count_++;
      replay.begin_episode(lane, first);
    }
    const Stack before = stack;
    stack.push_back(changed(stack.back()));
    stack.erase(stack.begin());
    const int action = random_.below(options_.action_count);
    const auto reward = static_cast<float>(random_.chance(0.3) ? random_.uniform(-1, 1) : 0);
    const NaiveReplay::Entry entry{before,           stack,          action, reward,
                                   ends && terminal, episodes_[lane]};
    replay.add(lane, entry.action, entry.reward, entry.terminal, stack.back());
    naive_.entries.push_back(entry);
    if (ends) episodes_[lane] = -1;
  }

  void expect_equal(const Replay& replay) const {
    const auto added = static_cast<int64_t>(naive_.entries.size());
    ASSERT_EQ(replay.size(), std::min(added, options_.capacity));
    std::vector<int64_t> numbers(replay.size());
    std::iota(numbers.begin(), numbers.end(), added - replay.size());
    Batch batch;
    replay.gather(numbers, batch);
    const int max_steps = return_steps(replay.size());
    for (int i = 0; i < batch.size(); ++i) {
      const NaiveReplay::Entry& first = naive_.entries[numbers[i]];
      int64_t last = 0;
      double reward = 0;
      int steps = 0;
      for (int64_t number = numbers[i]; number < added && steps < max_steps; ++number) {
        if (naive_.entries[number].episode != first.episode) continue;
        reward += std::pow(options_.gamma, steps++) * naive_.entries[number].reward;
        last = number;
      }
      const double discount = naive_.entries[last].terminal ? 0 : std::pow(options_.gamma, steps);
      ASSERT_EQ(batch.actions[i], first.action);
      ASSERT_NEAR(batch.samples[i].reward, reward, 1e-6);
      ASSERT_NEAR(batch.samples[i].discount, discount, 1e-6);
      ASSERT_EQ(batch.samples[i].last_transition, last);
      ASSERT_TRUE(stack_at(batch.observations, i) == first.observation);
      ASSERT_TRUE(stack_at(batch.next_observations, i) == naive_.entries[last].next_observation);
    }
  }

 private:
  int return_steps(int64_t kept) const {
    const int64_t outcomes = std::ranges::count_if(
        std::span(naive_.entries).last(kept),
        [](const NaiveReplay::Entry& entry) { return entry.terminal || entry.reward != 0; });
    const int64_t backups = std::max<int64_t>(outcomes, 1) * options_.backups_per_reward;
    int steps = options_.n_step;
    while (steps < options_.n_step_max && (steps + 1) * backups <= kept) ++steps;
    return steps;
  }

  // Mostly a few bytes, as in a game; sometimes none, or all.
  Bytes changed(Bytes frame) {
    const size_t count = random_.chance(0.1) ? 2 * frame.size() : random_.below(4);
    for (size_t i = 0; i < count; ++i) frame[random_.below(frame.size())] = random_.below(256);
    return frame;
  }

  Stack stack_at(Observations observations, int index) const {
    Stack stack;
    for (const uint8_t* frame : observations.subspan(index * options_.history, options_.history)) {
      stack.emplace_back(frame, frame + options_.frame_bytes);
    }
    return stack;
  }

  ReplayOptions options_;
  Random random_;
  NaiveReplay naive_;
  std::vector<Stack> stacks_;
  std::vector<int> episodes_;
  int episode_count_ = 0;
};

TEST(Replay, AgreesWithANaiveModelThroughWrapsAndRestores) {
  ThreadPool pool(2);
  for (uint64_t seed = 0; seed < 40; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const ReplayOptions options{
        .capacity = 1 + random.below(150),
        .lanes = 1 + random.below(5),
        .action_count = 5,
        .frame_bytes = std::array<size_t, 4>{4, 37, 500, 2051}[seed % 4],
        .history = 1 + random.below(4),
        .padding = random.chance(0.5) ? EnvSpec::Padding::kRepeat : EnvSpec::Padding::kZeros,
        .n_step = 1 + random.below(6),
        .n_step_max = 1 + random.below(8),
        .gamma = 0.9};
    const double end_chance = random.uniform() * random.uniform();
    auto replay = std::make_unique<Replay>(options, pool);
    Player player(options, seed);
    for (int step = 1; step <= 4000; ++step) {
      player.step(*replay, random.below(options.lanes), random.chance(end_chance),
                  random.chance(0.5));
      if (step % 97 == 0 || step < 10) {
        ASSERT_NO_FATAL_FAILURE(player.expect_equal(*replay));
      }
      if (step % 1301 != 0) continue;
      MemoryWriter writer;
      writer(*replay);
      replay = std::make_unique<Replay>(options, pool);
      MemoryReader(writer.buffer())(*replay);
    }
  }
}

TEST(Replay, NoReturnOrStackCrossesAResetOrTheSeam) {
  ThreadPool pool(1);
  const ReplayOptions options{
      .capacity = 5, .frame_bytes = 1, .history = 4, .n_step = 3, .gamma = 0.5};
  Replay replay(options, pool);
  for (uint8_t first = 10; first <= 40; first += 10) {
    replay.begin_episode(0, Bytes{first});
    replay.add(0, 0, first, false, Bytes{static_cast<uint8_t>(first + 1)});
    replay.add(0, 0, 2, first == 30, Bytes{static_cast<uint8_t>(first + 2)});
  }
  Batch batch;
  replay.gather(std::vector<int64_t>{3, 4, 5, 6, 7}, batch);
  const auto firsts = [](Observations frames) {
    Bytes bytes;
    for (const uint8_t* frame : frames) bytes.push_back(*frame);
    return bytes;
  };
  EXPECT_EQ(firsts(batch.observations), (Bytes{20, 20, 20, 21, 30, 30, 30, 30, 30, 30,
                                               30, 31, 40, 40, 40, 40, 40, 40, 40, 41}));
  EXPECT_EQ(firsts(batch.next_observations), (Bytes{20, 20, 21, 22, 30, 30, 31, 32, 30, 30,
                                                    31, 32, 40, 40, 41, 42, 40, 40, 41, 42}));
  using ::testing::FieldsAre;
  EXPECT_THAT(batch.samples,
              ::testing::ElementsAre(FieldsAre(2, 0.5, 3), FieldsAre(31, 0, 5), FieldsAre(2, 0, 5),
                                     FieldsAre(41, 0.25, 7), FieldsAre(2, 0.5, 7)));
}

TEST(Replay, ReturnsLengthenAsTheKeptRewardsThinOut) {
  ThreadPool pool(1);
  Replay replay({.capacity = 120, .frame_bytes = 1, .n_step_max = 4, .backups_per_reward = 10},
                pool);
  replay.begin_episode(0, Bytes{0});
  const auto refill = [&](int steps_per_reward) {
    for (int step = 1; step <= 120; ++step) {
      replay.add(0, 0, step % steps_per_reward == 0 ? -1 : 0, false, Bytes{0});
    }
    return replay.return_steps();
  };
  EXPECT_EQ(refill(15), 1);
  EXPECT_EQ(refill(20), 2);
  EXPECT_EQ(refill(30), 3);
  EXPECT_EQ(refill(60), 4);
  EXPECT_EQ(refill(1000), 4);
  EXPECT_EQ(refill(1), 1);
}

TEST(Replay, DrawsEveryKeptTransitionEquallyOften) {
  ThreadPool pool(1);
  Replay replay({.capacity = 10, .action_count = 25, .frame_bytes = 1}, pool);
  replay.begin_episode(0, Bytes{0});
  for (int action = 0; action < 25; ++action) replay.add(0, action, 0, false, Bytes{0});
  Random random(1);
  Batch batch;
  replay.sample(20'000, random, batch);
  for (int action = 0; action < 25; ++action) {
    const auto draws = static_cast<double>(std::ranges::count(batch.actions, action));
    EXPECT_NEAR(draws, action < 15 ? 0 : 2000, action < 15 ? 0 : 170);
  }
}

// Two lanes take turns, and each transition's action is its number.
void add_numbered(Replay& replay, int count) {
  for (const int lane : {0, 1}) replay.begin_episode(lane, Bytes{0});
  for (int number = 0; number < count; ++number) replay.add(number % 2, number, 0, false, Bytes{0});
}

constexpr ReplayOptions kSequences{
    .capacity = 10, .lanes = 2, .action_count = 26, .frame_bytes = 1, .sequence_steps = 3};

TEST(Replay, SequencesFollowALaneAndFavourNoTransition) {
  ThreadPool pool(1);
  Replay replay(kSequences, pool);
  add_numbered(replay, 26);
  Random random(1);
  Batch batch;
  replay.sample(20'000, random, batch);
  for (int i = 1; i < batch.size(); i += i % 3 == 1 ? 1 : 2) {
    const int before = batch.actions[i - 1];
    ASSERT_EQ(batch.actions[i], before < 24 ? before + 2 : before - 8);
  }
  for (int action = 16; action < 26; ++action) {
    EXPECT_NEAR(static_cast<double>(std::ranges::count(batch.actions, action)), 2000, 170);
  }
}

TEST(Replay, FullWeightsUndoThePrioritiesOfSequences) {
  ThreadPool pool(1);
  ReplayOptions options = kSequences;
  options.priority_exponent = 1;
  Replay replay(options, pool);
  add_numbered(replay, 10);
  Random random(1);
  Batch batch;
  EXPECT_THROW(replay.sample(301, random, batch), UsageError);
  replay.sample(300, random, batch);
  std::vector<float> errors;
  errors.reserve(batch.actions.size());
  for (const int action : batch.actions) errors.push_back(action == 4 ? 9 : 1);
  replay.report_errors(errors);

  replay.sample(60'000, random, batch);
  std::array<double, 10> weights{};
  for (int i = 0; i < batch.size(); ++i) weights.at(batch.actions[i]) += batch.weights[i];
  EXPECT_GT(std::ranges::count(batch.actions, 4), 3 * std::ranges::count(batch.actions, 5));
  EXPECT_THAT(weights, ::testing::Each(::testing::DoubleNear(weights[4], 0.08 * weights[4])));
}

TEST(Replay, DrawsByPriorityAndWeighsTheBiasBack) {
  ThreadPool pool(1);
  const ReplayOptions options{
      .capacity = 3, .action_count = 9, .frame_bytes = 1, .priority_exponent = 0.5};
  Replay saved(options, pool);
  saved.begin_episode(0, Bytes{0});
  for (int action = 0; action < 4; ++action) saved.add(0, action, 0, false, Bytes{0});
  Random random(1);
  Batch batch;
  saved.sample(3, random, batch);
  ASSERT_THAT(batch.actions, ::testing::ElementsAre(3, 1, 2));
  saved.report_errors(std::vector<float>{1, 25, -16});
  // It replaces action 1, and takes the highest priority so far: the three are now 1, 5 and 4.
  saved.add(0, 4, 0, false, Bytes{0});

  MemoryWriter writer;
  writer(saved);
  Replay replay(options, pool);
  MemoryReader(writer.buffer())(replay);
  replay.sample(10, random, batch, 0.5);
  EXPECT_THAT(batch.actions, ::testing::ElementsAre(3, 4, 4, 4, 4, 4, 2, 2, 2, 2));
  EXPECT_FLOAT_EQ(batch.weights[0], 1);
  EXPECT_NEAR(batch.weights[1], 1 / std::sqrt(5), 1e-6);
  EXPECT_NEAR(batch.weights[9], 0.5, 1e-6);
}

TEST(Replay, MemoryStaysFlatOverTenWraps) {
  ThreadPool pool(1);
  const ReplayOptions options{.capacity = 2000, .lanes = 3, .frame_bytes = 7056, .history = 4};
  Replay replay(options, pool);
  Random random(1);
  Bytes frame(options.frame_bytes);
  for (int lane = 0; lane < options.lanes; ++lane) replay.begin_episode(lane, frame);
  uint64_t bytes_when_full = 0;
  for (int step = 1; step <= 12 * options.capacity; ++step) {
    for (size_t i = 0; i < frame.size(); i += 8) frame[i] = random.below(256);
    replay.add(step % options.lanes, 0, 0, false, frame);
    if (step == 2 * options.capacity) bytes_when_full = replay.allocated_bytes();
  }
  EXPECT_EQ(replay.allocated_bytes(), bytes_when_full);
  // Even noise takes only its own size, a header, and the chunks at either end.
  EXPECT_LT(bytes_when_full, options.capacity * (options.frame_bytes + 64) + (2 << 20));
}

TEST(Replay, RefusesWhatCannotFitWithItsSize) {
  ThreadPool pool(1);
  const auto refusal = [](const char* size) {
    return ::testing::ThrowsMessage<UsageError>(::testing::HasSubstr(size));
  };
  EXPECT_THAT([&] { Replay({.capacity = 1'000'000'000'000, .frame_bytes = 16}, pool); },
              refusal("48000.0 GB"));

  // Still pictures would fit, so only the first frames can show that noise does not.
  Bytes frame(7056);
  const auto capacity = static_cast<int64_t>(available_memory_bytes() / 2000);
  Replay replay({.capacity = capacity, .frame_bytes = frame.size()}, pool);
  replay.begin_episode(0, frame);
  const auto add_noise = [&] {
    for (int step = 1; step < 5000; ++step) {
      std::ranges::fill(frame, step);
      replay.add(0, 0, 0, false, frame);
    }
  };
  EXPECT_THAT(add_noise, refusal("GB of memory"));
}

}  // namespace
}  // namespace qrush
