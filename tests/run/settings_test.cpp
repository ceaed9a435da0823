#include "settings/settings.h"

#include "env/registry.h"
#include "runs.h"
#include "settings/presets.h"
#include "settings/schema.h"

namespace qrush::testing {
namespace {

Config with(const std::string& key, const std::string& value) {
  Config config;
  set(config, key, value);
  return config;
}

std::string refusal_of(const std::string& key, const std::string& value) {
  return failure_of<UsageError>([&] { with(key, value); });
}

TEST(Settings, ReadCountsInEverySpelling) {
  for (const char* text : {"2000000", "2_000_000", "2e6", "2M", "2m", "2000k", "2.0e6", "\"2M\""}) {
    EXPECT_EQ(with("steps", text).steps, 2'000'000) << text;
  }
  EXPECT_EQ(with("steps", "1.1k").steps, 1100);
  EXPECT_EQ(with("seed", "9223372036854775807").seed, INT64_MAX);
  for (const char* text : {"", "0", "-1", "1.5", "2X", "M", "2,000", "1e30", "nan", "true", "1.2.3",
                           "1\nseed=2", "1999-01-01"}) {
    EXPECT_THAT(refusal_of("steps", text), HasSubstr("steps must be a whole number from 1"));
  }
  EXPECT_THAT(refusal_of("seed", "9223372036854775808"), HasSubstr("seed must be"));
}

TEST(Settings, ReadEachKindAsPeopleTypeIt) {
  EXPECT_EQ(with("gamma", "1").gamma, 1);
  EXPECT_EQ(with("gamma", ".5").gamma, 0.5);
  EXPECT_EQ(with("sticky_actions", "true").sticky_actions, 0.25);
  EXPECT_EQ(with("sticky_actions", "False").sticky_actions, 0);
  EXPECT_EQ(with("sticky_actions", "1").sticky_actions, 1);
  EXPECT_EQ(with("time_limit_seconds", "30m").time_limit_seconds, 1800);
  EXPECT_EQ(with("time_limit_seconds", "1h30m").time_limit_seconds, 5400);
  EXPECT_EQ(with("time_limit_seconds", "2.5").time_limit_seconds, 2.5);
  EXPECT_EQ(with("algorithm", "Fitted_Q").algorithm, Algorithm::kFittedQ);
  EXPECT_THAT(with("hidden", "[8, 9]").hidden, ElementsAre(8, 9));
  EXPECT_THAT(with("hidden", "8,9").hidden, ElementsAre(8, 9));
  EXPECT_THAT(with("hidden", "8").hidden, ElementsAre(8));
  EXPECT_THAT(with("actions", "[FIRE, LEFT]").actions, ElementsAre("FIRE", "LEFT"));
  EXPECT_THAT(with("convolutions", "[[1, 2, 3]]").convolutions, ElementsAre(Convolution{1, 2, 3}));
}

TEST(Settings, RefusalsNameTheCause) {
  EXPECT_THAT(refusal_of("learning_rat", "1"), HasSubstr("did you mean 'learning_rate'?"));
  EXPECT_EQ(refusal_of("gamma", "1.5"), "gamma must be a number from 0 to 1, not 1.5");
  EXPECT_THAT(refusal_of("gamma", "nan"), HasSubstr("not nan"));
  EXPECT_THAT(refusal_of("loss", "l1"), HasSubstr(R"("huber" or "squared", not "l1")"));
  EXPECT_THAT(refusal_of("time_limit_seconds", "1h30"), HasSubstr("must be"));
  EXPECT_THAT(failure_of<UsageError>([] { make_config({"cartpole", "zo"}); }),
              HasSubstr("did you mean 'zoo'?"));

  const TempDir dir;
  const auto file_refusal = [&](const std::string& text) {
    return failure_of<UsageError>([&] { make_config({"rover", "", dir.write("a.toml", text)}); });
  };
  EXPECT_THAT(file_refusal("\ngama = 1"), HasSubstr("a.toml, line 2: there is no setting 'gama'"));
  EXPECT_THAT(file_refusal("steps = 1\nsteps = 2"), HasSubstr("a.toml, line 2"));
  EXPECT_THAT(file_refusal("[train]\nsteps = 1"), HasSubstr("not grouped into tables"));
}

TEST(Settings, EveryValueHasARange) {
  for (const SettingSection& section : schema()) {
    for (const Setting& setting : section.settings) {
      for (const char* value : {"1e300", "-1e300", "nan", "[1e300]"}) {
        EXPECT_THAT(refusal_of(setting.key, value), HasSubstr(setting.key + " must be"));
      }
    }
  }
}

TEST(Settings, AConfigFilledInByHandIsChecked) {
  const auto refusal = [](const std::function<void(Config&)>& change) {
    Config config;
    change(config);
    return failure_of<UsageError>([&] { validate(config); });
  };
  validate(Config{});
  EXPECT_THAT(refusal([](Config& c) { c.batch_size = 0; }), HasSubstr("batch_size"));
  EXPECT_THAT(refusal([](Config& c) { c.hidden = {64, -1}; }), HasSubstr("hidden"));
  EXPECT_THAT(refusal([](Config& c) { c.stop_score = NAN; }), HasSubstr("stop_score"));
  EXPECT_THAT(refusal([](Config& c) { c.loss = static_cast<Loss>(77); }), HasSubstr("loss"));
  EXPECT_THAT(refusal([](Config& c) { c.replay_capacity = 8; }), HasSubstr("replay_capacity"));
}

struct AnyMember {
  template <class T>
  operator T() const;
};

template <class... Members>
constexpr size_t config_member_count() {
  if constexpr (requires { Config{Members{}..., {}}; }) {
    return config_member_count<Members..., AnyMember>();
  } else {
    return sizeof...(Members);
  }
}

TEST(Settings, TheSchemaHasARowForEachMemberOfConfig) {
  size_t rows = 0;
  for (const SettingSection& section : schema()) rows += section.settings.size();
  EXPECT_EQ(rows, config_member_count());
}

TEST(Settings, LaterSourcesOverrideEarlierOnes) {
  const TempDir dir;
  ConfigSources sources{"breakout", "zoo"};
  EXPECT_EQ(make_config(sources).sticky_actions, 0);
  sources.env = "ALE/Breakout-v5";
  EXPECT_EQ(make_config(sources).sticky_actions, 0.25);
  sources.file = dir.write("a.toml", "sticky_actions = 0.5\npreset = 'textbook'\nenv = 'pong'");
  EXPECT_EQ(make_config(sources).sticky_actions, 0.5);
  sources.overrides = {{"sticky_actions", "0.6"}, {"sticky_actions", "0.75"}};
  const Config config = make_config(sources);
  EXPECT_EQ(config.sticky_actions, 0.75);
  EXPECT_EQ(config.env, "breakout");
  EXPECT_EQ(config.learning_starts, 100'000);
}

TEST(Settings, FilesAsPeopleSaveThemGiveTheSameConfig) {
  const TempDir dir;
  const auto read = [&](const std::string& name, const std::string& text) {
    return make_config({.file = dir.write(name, text)});
  };
  const Config clean =
      read("a.toml", "env = \"space_invaders\"\npreset = \"zoo\"\nsteps = 1000000\ngamma = 1.0\n");
  EXPECT_EQ(clean, read("내 설정/my run.toml",
                        "\xEF\xBB\xBF# 설정\r\nenv='Space_Invaders'\r\npreset = 'ZOO'\r\n\r\n"
                        "steps = 1e6\r\n\tgamma = 1"));
}

TEST(Settings, EveryPresetSurvivesItsConfigFile) {
  const TempDir dir;
  for (const char* env :
       {"breakout", "cartpole", "lunarlander", "acrobot", "mountaincar", "rover", "\"내\" env"}) {
    const auto presets = list_presets(find_env(env) ? find_env(env)->family : "generic");
    EXPECT_GE(presets.size(), 2) << env;
    for (const Preset& preset : presets) {
      EXPECT_NE(preset.description, "");
      Config config = make_config({.env = env, .preset = preset.name, .allow_custom_env = true});
      config.stop_score.reset();
      config.learning_rate = 1.0 / 3e5;
      const auto file = dir.write("config.toml", to_toml(config));
      EXPECT_EQ(make_config({.file = file, .allow_custom_env = true}), config);
    }
  }
}

TEST(Settings, APresetMayHaveLinesForOneGame) {
  EXPECT_THAT(make_config({"breakout", "textbook"}).actions, ElementsAre("FIRE", "RIGHT", "LEFT"));
  EXPECT_THAT(make_config({"pong", "textbook"}).actions, ElementsAre());
}

TEST(Settings, StoredSettingsFromOlderAndNewerReleases) {
  EXPECT_EQ(parse_stored_settings("gamma = 0.5"), with("gamma", "0.5"));
  EXPECT_THAT(failure_of([] { parse_stored_settings("warp_factor = 9"); }),
              ::testing::AllOf(HasSubstr("warp_factor"), HasSubstr("newer qrush")));
}

TEST(Settings, TheReferencePageIsCurrent) {
  EXPECT_TRUE(contents(QRUSH_DOCS "/settings.md").ends_with(settings_reference()))
      << "run scripts/update_settings_page";
}

}  // namespace
}  // namespace qrush::testing
