#include "qrush/play.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <numbers>

#include "draw/canvas.h"
#include "draw/palette.h"
#include "env/registry.h"
#include "run/runs.h"

namespace qrush::testing {
namespace {

Colour colour_at(const Picture& picture, int x, int y) {
  const uint8_t* pixel = &picture.rgb.at((size_t{1} * y * picture.width + x) * 3);
  return pixel[0] << 16 | pixel[1] << 8 | pixel[2];
}

/// Of white on black, in pixels.
double painted_area(const Picture& picture) {
  double area = 0;
  for (const uint8_t level : picture.rgb) area += level / (3 * 255.0);
  return area;
}

TEST(Canvas, ShapesCoverTheirExactAreasWithinItsEdges) {
  const auto area_of = [](const std::function<void(Canvas&)>& draw) {
    Canvas canvas(100, 80, 0);
    draw(canvas);
    return painted_area(std::move(canvas).finish());
  };
  constexpr Colour kWhite = 0xFFFFFF;
  constexpr double kPi = std::numbers::pi;
  EXPECT_NEAR(area_of([](Canvas& c) { c.polygon({{10, 10}, {70.5, 10}, {30, 50}}, kWhite); }),
              60.5 * 40 / 2, 1);
  EXPECT_NEAR(area_of([](Canvas& c) { c.disc({0, 80}, 30, kWhite); }), kPi * 900 / 4, 3);
  EXPECT_NEAR(area_of([](Canvas& c) { c.line({{20, 20}, {50, 60}}, 20, kWhite); }),
              50 * 20 + kPi * 100, 4);
  EXPECT_NEAR(area_of([](Canvas& c) { c.fill({90, -5, 50, 10}, kWhite); }), 50, 1e-9);
  EXPECT_EQ(area_of([](Canvas& c) { c.disc({-1e9, 500}, 30, kWhite); }), 0);
}

TEST(Canvas, LongTextStaysWithinItsWidth) {
  Canvas canvas(200, 30, 0);
  canvas.text("Größe, and many more words than fit", {0, 20}, {16, 0xFFFFFF}, 80);
  EXPECT_GT(painted_area(Canvas(canvas).finish()), 50);
  canvas.fill({0, 0, 80, 30}, 0);
  EXPECT_EQ(painted_area(std::move(canvas).finish()), 0);
}

class Play : public ::testing::Test {
 protected:
  Policy trained(const Config& config, const EnvFactory& env = {}) {
    return Policy(train(config, {.directory = temp_.path() / config.env, .env = env}).directory);
  }

  std::vector<PlayedGame> watch(Policy& policy, PlayOptions options) {
    pictures_ = 0;
    options.on_picture = [this](const Picture& picture) {
      if (pictures_++ == 0) first_ = picture;
      EXPECT_EQ(std::pair(picture.width, picture.height), std::pair(first_.width, first_.height));
    };
    return play(policy, options);
  }

  TempDir temp_;
  Picture first_;
  int pictures_ = 0;
};

TEST_F(Play, ShowsTheGamesThatEvaluateScores) {
  for (const char* env : {"breakout", "lunarlander", "rover"}) {
    Config config = tiny_config(env, 30);
    config.sticky_actions = 0.25;
    Policy policy = trained(without_unused(config));
    const Evaluation scored =
        evaluate(policy, {.episodes = 2, .seed = 5, .epsilon = 0.5, .concurrent_games = 1});
    const auto games = watch(policy, {.episodes = 2, .seed = 5, .epsilon = 0.5, .speed = 30});
    ASSERT_EQ(games.size(), 2U);
    for (size_t i = 0; i < games.size(); ++i) {
      EXPECT_EQ(games[i].score, scored.scores[i]) << env;
      EXPECT_EQ(games[i].length, scored.lengths[i]) << env;
      EXPECT_EQ(games[i].ending, Ending::kGameOver) << env;
    }
  }
}

TEST_F(Play, APolicyThatNeverFiresIsSoonStuck) {
  Config config = tiny_config("breakout", 30);
  config.fire = FireMode::kNone;
  config.actions = {"LEFT", "RIGHT"};
  Policy policy = trained(config);
  for (const PlayedGame& game : watch(policy, {.episodes = 2, .epsilon = 1, .speed = 100})) {
    EXPECT_EQ(game.ending, Ending::kStuck);
    EXPECT_LT(game.length, 5000);
  }
}

TEST_F(Play, SkipsAGameThatGoesInCirclesUntilItGetsFree) {
  const EnvFactory env =
      ScriptedEnv::factory([](const ScriptedEnv::Position& at, int, Frame frame) {
        if (at.step < 1000) frame.values[0] = 1;
        return StepResult{.terminated = at.step == 1004};
      });
  Policy policy = trained(tiny_config("circling", 30), env);
  const auto game = [&](double epsilon, std::optional<int64_t> patience) {
    const PlayedGame played =
        watch(policy, {.epsilon = epsilon, .env = env, .patience_steps = patience}).at(0);
    return std::pair(played.ending, played.length);
  };
  EXPECT_EQ(game(0.01, {}), std::pair(Ending::kGameOver, int64_t{1005}));
  EXPECT_EQ(pictures_, 300 + 4 + 15);
  EXPECT_EQ(game(0.01, 20), std::pair(Ending::kStuck, int64_t{20}));
  EXPECT_EQ(game(0, {}), std::pair(Ending::kStuck, int64_t{300}));
}

TEST_F(Play, TheLandersFlameBurnsInThePictureOfTheStepThatFires) {
  Policy policy = trained(tiny_config("lunarlander", 30));
  struct Pilot final : Env, Drawable {
    std::unique_ptr<Env> lander = make_env(tiny_config("lunarlander", 1), 0);
    std::vector<bool>* fired = nullptr;
    EnvSpec spec() const override { return lander->spec(); }
    void reset(Frame frame) override { lander->reset(frame); }
    StepResult step(int action, Frame frame) override {
      fired->push_back(action != 0);
      return lander->step(action, frame);
    }
    Picture draw() override { return dynamic_cast<Drawable&>(*lander).draw(); }
    Picture draw_taking(int action) override {
      return dynamic_cast<Drawable&>(*lander).draw_taking(action);
    }
  };
  std::vector<bool> fired;
  std::vector<bool> burning;
  const auto look = [&](const Picture& picture) {
    bool red = false;
    for (int y = 0; y < picture.height; ++y) {
      for (int x = 0; x < picture.width; ++x) red |= colour_at(picture, x, y) == palette::kRed;
    }
    burning.push_back(red);
  };
  const auto piloted = [&](uint64_t) {
    auto pilot = std::make_unique<Pilot>();
    pilot->fired = &fired;
    return pilot;
  };
  constexpr int kInViewFromStep = 25;
  play(policy, {.on_picture = look,
                .epsilon = 1,
                .env = piloted,
                .from_step = kInViewFromStep,
                .to_step = 55});
  fired.erase(fired.begin(), fired.begin() + kInViewFromStep);
  EXPECT_THAT(fired, ::testing::IsSupersetOf({false, true}));
  fired.resize(burning.size(), false);  // The last picture, which is held, has no action.
  EXPECT_EQ(burning, fired);
}

TEST_F(Play, ShowsTheStepsAskedForAndHoldsTheLastForASecond) {
  Policy policy = trained(tiny_config("mountaincar", 30));
  const auto games = watch(policy, {.episodes = 2, .from_step = 10, .to_step = 25});
  EXPECT_EQ(games.at(1).length, 25);
  EXPECT_EQ(games.at(1).ending, Ending::kCutOff);
  EXPECT_EQ(pictures_, 2 * (15 + 30));
  EXPECT_THAT(failure_of<UsageError>([&] { watch(policy, {.speed = 0}); }), HasSubstr("speed"));
}

TEST_F(Play, AnEnvironmentWithNoPictureGetsBarsInTheOrderOfItsValues) {
  const EnvFactory env = ScriptedEnv::factory([](auto&, int action, Frame) {
    return StepResult{.reward = action == 0 ? 1.0 : 3.0, .terminated = true};
  });
  Config config = tiny_config("two-armed", 2000);
  config.learning_rate = 1e-2;
  Policy policy = trained(config, env);
  EXPECT_EQ(watch(policy, {.env = env}).at(0).score, 3);

  // The first long run of a bar's colour from the top, as {row, length}.
  const auto bar = [&](Colour colour) {
    for (int y = 0; y < first_.height; ++y) {
      int length = 0;
      for (int x = 0; x < first_.width; ++x) length += colour_at(first_, x, y) == colour ? 1 : 0;
      if (length > 20) return std::pair(y, length);
    }
    return std::pair(0, 0);
  };
  const auto [worse_row, worse_length] = bar(palette::kBlue);
  const auto [taken_row, taken_length] = bar(palette::kAmber);
  EXPECT_GT(worse_length, 0);
  EXPECT_GT(taken_length, 2 * worse_length);
  EXPECT_GT(taken_row, worse_row);
}

}  // namespace
}  // namespace qrush::testing
