#include "qrush/policy.h"

#include "io/model_file.h"
#include "runs.h"
#include "settings/settings.h"

namespace qrush::testing {
namespace {

/// A model with no hidden layer, whose Q is `matrix` times the observation.
ModelFile linear_model(const EnvSpec& spec, const std::vector<float>& matrix) {
  Config config;
  config.env = "custom";
  config.hidden = {};
  return {acting_settings_toml(config),
          spec,
          {0, 1},
          0,
          {{"head.weight", {2, std::ssize(matrix) / 2}, matrix}, {"head.bias", {2}, {0, 0}}}};
}

Policy policy_of(const ModelFile& model) {
  const TempDir dir;
  write_model_file(dir.path() / "model", model);
  return Policy(dir.path() / "model");
}

Policy prefers_first_action(const EnvSpec& spec = ScriptedEnv::plain_spec()) {
  return policy_of(linear_model(spec, {2, 1}));
}

TEST(Policy, GivesTheQValuesOfItsWeightsForOneObservationOrMany) {
  Policy policy = prefers_first_action();
  EXPECT_THAT(policy.q_values(std::vector<float>{3, -1}), ElementsAre(6, 3, -2, -1));
  EXPECT_EQ(policy.act(std::vector<float>{3}), 0);
  EXPECT_EQ(policy.act(std::vector<float>{-1}), 1);
  EXPECT_EQ(policy.act(std::vector<float>{3}, std::vector<uint8_t>{0, 1}), 1);
  EXPECT_THROW(policy.act(std::vector<float>{3, -1}), UsageError);
  EXPECT_THROW(policy.act(std::vector<float>{3}, std::vector<uint8_t>{0, 0}), UsageError);
  EXPECT_THROW(policy.q_values(std::vector<uint8_t>(4)), UsageError);
}

TEST(Policy, NumbersAnActionSubsetAsGymnasiumDoes) {
  const TempDir dir;
  Config config = tiny_config("breakout", 1);
  config.actions = {"LEFT", "FIRE"};
  train(config, {dir.path()});
  Policy policy(dir.path());
  // Gymnasium's Breakout has NOOP, FIRE, RIGHT, LEFT.
  EXPECT_THAT(std::vector(policy.action_numbers().begin(), policy.action_numbers().end()),
              ElementsAre(3, 1));
  const std::vector<uint8_t> observation(4 * 84 * 84);
  EXPECT_EQ(policy.act(observation, std::vector<uint8_t>{1, 0}), 3);
}

TEST(Policy, RefusesAModelThatDoesNotMatch) {
  EXPECT_THAT(failure_of([] { policy_of(linear_model(ScriptedEnv::plain_spec(), {1, 2, 3, 4})); }),
              HasSubstr("head.weight"));
  EXPECT_THAT(failure_of([] { policy_of(linear_model(ScriptedEnv::plain_spec(), {1, NAN})); }),
              HasSubstr("not finite"));
  Policy policy = prefers_first_action();
  const auto wider = ScriptedEnv::factory({}, {.channels = 2, .action_names = {"A", "B"}});
  EXPECT_THAT(failure_of([&] { evaluate(policy, {.env = wider}); }), HasSubstr("2 numbers"));
}

TEST(Evaluate, PlaysWholeGamesForTheirTrueScore) {
  Policy policy = prefers_first_action();
  const auto two_lives = ScriptedEnv::factory([](const ScriptedEnv::Position& at, int, Frame) {
    return StepResult{
        .reward = 1, .terminated = true, .game_continues = at.episode % 2 == 0, .score = 6};
  });
  const Evaluation evaluation = evaluate(policy, {.episodes = 11, .env = two_lives});
  EXPECT_EQ(evaluation.scores, std::vector<double>(11, 12));
  EXPECT_EQ(evaluation.lengths, std::vector<int64_t>(11, 2));
}

TEST(Evaluate, DoesNotFavourShortGames) {
  Policy policy = prefers_first_action();
  int made = 0;
  const auto alternating = [&](uint64_t seed) {
    const bool is_long = made++ % 2 == 0;
    return games_scoring(is_long ? 100 : 1, [=](int64_t) { return is_long ? 10 : 0; })(seed);
  };
  const Evaluation evaluation = evaluate(policy, {.episodes = 32, .env = alternating});
  EXPECT_EQ(evaluation.mean(), 5);
  EXPECT_EQ(evaluation.standard_deviation(), 5);
}

TEST(Evaluate, CutsOffAGameThatNeverEnds) {
  Policy policy = prefers_first_action();
  const auto endless = games_scoring(-1, {});
  EXPECT_EQ(evaluate(policy, {.episodes = 9, .max_episode_steps = 50, .env = endless}).lengths,
            std::vector<int64_t>(9, 50));
}

TEST(Evaluate, NeverTakesAMaskedAction) {
  EnvSpec spec = ScriptedEnv::plain_spec();
  spec.masks_actions = true;
  Policy policy = prefers_first_action(spec);
  const auto pays_for_last = [](const ScriptedEnv::Position& at, int action, Frame) {
    return StepResult{.reward = static_cast<double>(action), .terminated = at.step == 49};
  };
  const auto env = ScriptedEnv::factory(pays_for_last, spec);
  EXPECT_EQ(evaluate(policy, {.epsilon = 0.5, .env = env}).mean(), 50);
}

TEST(Evaluate, StacksHistoryOldestFirstWithTheSpecsPadding) {
  // The frames are 1, 2, 3, ..., and action 1 wins when the older is above 0.6 of the newer.
  for (const auto& [padding, expected] :
       {std::pair{EnvSpec::Padding::kRepeat, "1011"}, {EnvSpec::Padding::kZeros, "0011"}}) {
    EnvSpec spec = ScriptedEnv::plain_spec();
    spec.history = 2;
    spec.padding = padding;
    Policy policy = policy_of(linear_model(spec, {0, 0.6F, 1, 0}));
    std::string actions;
    const auto record = [&](const ScriptedEnv::Position& at, int action, Frame) {
      actions += std::to_string(action);
      return StepResult{.terminated = at.step == 3};
    };
    evaluate(policy, {.episodes = 1, .env = ScriptedEnv::factory(record, spec)});
    EXPECT_EQ(actions, expected);
  }
}

TEST(Evaluate, GivesOneResultWithAnyThreadsAndEndsWithoutFire) {
  const TempDir dir;
  Config config = tiny_config("breakout", 1);
  config.fire = FireMode::kNone;
  config.max_episode_frames = 800;
  train(config, {dir.path() / "any"});
  Policy one(dir.path() / "any", 1);
  Policy three(dir.path() / "any", 3);
  const EvalOptions options{.episodes = 3, .epsilon = 0.5};
  const Evaluation first = evaluate(one, options);
  const Evaluation second = evaluate(three, options);
  EXPECT_EQ(first.scores, second.scores);
  EXPECT_EQ(first.lengths, second.lengths);

  config.actions = {"LEFT", "RIGHT"};
  train(config, {dir.path() / "idle"});
  Policy idle(dir.path() / "idle");
  const Evaluation unserved = evaluate(idle, {.episodes = 1});
  EXPECT_THAT(unserved.scores, ElementsAre(0));
  EXPECT_LE(unserved.lengths[0], 200);
}

}  // namespace
}  // namespace qrush::testing
