#include "settings/settings.h"

#include "base/text.h"
#include "env/registry.h"
#include "runs.h"
#include "settings/make_config.h"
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
      if (setting.key == "label") continue;  // A number is a fine name for an arm.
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

// Settings as "key=value", separated by spaces.
ConfigSources sources_of(const std::string& env, std::string_view settings) {
  ConfigSources sources{.env = env, .allow_custom_env = true};
  for (const auto part : std::views::split(settings, ' ')) {
    const std::string text(std::from_range, part);
    sources.overrides.push_back({text.substr(0, text.find('=')), text.substr(text.find('=') + 1)});
  }
  return sources;
}

std::vector<std::string> unused_keys(const ConfigSources& sources) {
  return resolve(sources).unused | std::views::transform(&UnusedSetting::key) |
         std::ranges::to<std::vector>();
}

struct Case {
  std::string env;
  std::string context;
  std::string settings;
};

TEST(Settings, ThoseWithoutEffectAreRefused) {
  const std::string pqn = "algorithm=pqn";
  const Case cases[] = {
      {"breakout", "seed=1",
       "loss=huber noise_scale=1 max_gradient_norm=1 eval_episodes=5 "
       "learning_rate_decay_steps=5 rmsprop_epsilon=1 epsilon_decay_rate=0.5 residual_blocks=1 "
       "dueling_streams=separate frame_skip_max=2 image_layout=flat lander_wind=true fit_epochs=2"},
      {"breakout", "objective=quantile n_step=5 history=1",
       "value_min=0 value_max=1 n_step_max=3 backups_per_reward=5 history_padding=zeros"},
      {"breakout", "preset=zoo", "mask_margin=1 value_min=0 priority_exponent=1 rollout_steps=4"},
      {"breakout", "preset=rainbow",
       "epsilon_decay_steps=9 epsilon_decay_starts=9 epsilon_schedule=linear"},
      {"cartpole", "seed=1",
       "history_padding=zeros convolutions=[[1,1,1]] residual_stages=4 frame_skip=4 "
       "sticky_actions=true fire=forced actions=FIRE rover_cells=9 lander_gravity=-1 "
       "value_weight=1 "
       "entropy_weight=1 q_lambda=1 munchausen_weight=1 munchausen_temperature=1 mask_margin=1"},
      {"cartpole", "preset=a3c",
       "replay_capacity=5 learning_starts=5 batch_size=64 train_every=5 "
       "target_update_every=5 target_tau=0.5 loss=huber epsilon_decay_steps=5"},
      {"cartpole", "preset=fitted-q",
       "updates_per_train=2 target_update_every=5 target_update_on_episode_end=true"},
      {"cartpole", pqn,
       "replay_capacity=5 learning_starts=5 train_every=5 updates_per_train=2 "
       "target_update_every=5 target_tau=0.5 n_step=3"},
      {"cartpole", "optimizer=rmsprop target_update_every=0 hidden=[]",
       "adam_epsilon=1 target_tau=0.5 layer_norm=true"},
      {"cartpole", "preset=textbook", "epsilon_decay_steps=5"},
      {"lunarlander", "seed=1", "lander_wind_power=1 lander_turbulence_power=1"},
      {"mine", "seed=1", "noop_max=5 max_episode_frames=9"},
  };
  for (const auto& [env, context, settings] : cases) {
    std::vector<std::string> keys;
    for (const Override& one : sources_of(env, settings).overrides) keys.push_back(one.key);
    EXPECT_THAT(unused_keys(sources_of(env, formatted("{} {}", context, settings))),
                ::testing::UnorderedElementsAreArray(keys));
  }
  EXPECT_EQ(failure_of<UsageError>([] { make_config(sources_of("pong", "loss=squared")); }),
            R"(loss = "squared" would have no effect: it needs a scalar Q, and this run has )"
            R"(objective = "auto" and atoms = 51)");
}

TEST(Settings, ThoseWithEffectOrSwitchedOffAreTaken) {
  const Case cases[] = {
      {"cartpole", "seed=1",
       "history=1 convolutions=[] sticky_actions=0 frame_skip=1 fire=none "
       "life_loss_terminal=false mask_margin=none image_layout=flat fit_epochs=1"},
      {"cartpole", "preset=a3c", "dueling=false atoms=1 target_tau=1 epsilon_end=0 n_step=5"},
      {"cartpole", "algorithm=pqn optimizer=radam",
       "n_step=1 q_lambda=1 rollout_steps=4 fit_epochs=2 "
       "batch_size=8 loss=huber noisy=true adam_epsilon=1 layer_norm=true "
       "dueling_streams=separate"},
      {"cartpole", "preset=fitted-q munchausen=true", "target_tau=0.5 munchausen_temperature=1"},
      {"breakout", "preset=textbook",
       "mask_margin=1 loss=squared residual_stages=4 residual_blocks=1"},
      {"lunarlander", "lander_wind=true", "lander_wind_power=1"},
  };
  for (const auto& [env, context, settings] : cases) {
    EXPECT_THAT(unused_keys(sources_of(env, formatted("{} {}", context, settings))), ElementsAre());
  }
}

TEST(Settings, ContradictionsAreRefusedWhereverTheyComeFrom) {
  for (const auto& [settings, cause] : {std::pair{"algorithm=a3c", "dueling belongs to Q-learning"},
                                        {"preset=a3c munchausen=true", "munchausen belongs"},
                                        {"algorithm=pqn double_q=true", "double_q must be off"},
                                        {"preset=fitted-q prioritized=true", "with fitted-q"},
                                        {"munchausen=true double_q=true", "with munchausen"},
                                        {"network_form=state-action", "dueling needs"},
                                        {"atoms=5 value_min=10", "below value_max"}}) {
    EXPECT_THAT(failure_of<UsageError>([&] { resolve(sources_of("cartpole", settings)); }),
                HasSubstr(cause));
  }
}

TEST(Settings, ARunsFileIsTakenWholeButNotAnEditWithoutEffect) {
  const TempDir dir;
  const std::string written =
      to_toml(make_config(sources_of("cartpole", "noisy=true noise_scale=2")));
  const auto edited = [&](std::string_view from, std::string_view to, const char* more = "seed=1") {
    std::string text = written;
    ConfigSources sources = sources_of("", more);
    sources.file = dir.write("config.toml", text.replace(text.find(from), from.size(), to));
    return unused_keys(sources);
  };
  EXPECT_THAT(edited("noisy = true", "noisy = false"), ElementsAre());
  EXPECT_THAT(edited("noise_scale = 2", "noise_scale = 3"), ElementsAre());
  EXPECT_THAT(edited("frame_skip = 4\n", ""), ElementsAre());
  EXPECT_THAT(edited("# written = {", "# written = "), ElementsAre());
  EXPECT_THAT(edited("", "", "atoms=5 noisy=false preset=FAST"), ElementsAre());
  EXPECT_THAT(edited("frame_skip = 4", "frame_skip = 2"), ElementsAre("frame_skip"));
  EXPECT_THAT(edited(R"(loss = "squared")", R"(loss = "huber")", "atoms=5"), ElementsAre("loss"));
  EXPECT_THAT(edited("", "", "frame_skip=4"), ElementsAre("frame_skip"));
  EXPECT_THAT(edited("", "", "preset=zoo"), ElementsAre("preset"));
}

TEST(Settings, ARunsFileIsNotChangedByWhatItsPresetHasGainedSince) {
  const TempDir dir;
  const Config config = make_config({"rover"});
  ASSERT_EQ(config.best_model, BestModelChoice::kLast);
  std::string text = to_toml(config);
  text.insert(text.find("best_model"), "# ");
  EXPECT_EQ(make_config({.file = dir.write("a.toml", text)}).best_model, Config{}.best_model);
}

TEST(Settings, TrainRefusesAValueWithoutEffectInAConfigFilledInByHand) {
  const TempDir dir;
  Config config = make_config(sources_of("cartpole", "steps=10 threads=1"));
  config.atoms = 5;  // The preset's loss is no longer used, which is not the caller's doing.
  EXPECT_EQ(train(config, {dir.path() / "a"}).steps, 10);
  config.noise_scale = 2;
  EXPECT_THAT(failure_of<UsageError>([&] { train(config, {dir.path() / "b"}); }),
              HasSubstr("noise_scale"));

  const EnvFactory env = games_scoring(2, [](int64_t) { return 0; });
  config = make_config(sources_of("mine", "steps=10 threads=1"));
  EXPECT_EQ(train(config, {dir.path() / "c", env}).steps, 10);
  config.convolutions = {{1, 1, 1}};
  EXPECT_THAT(failure_of<UsageError>([&] { train(config, {dir.path() / "d", env}); }),
              HasSubstr("needs images"));

  config = make_config({.file = QRUSH_FIXTURES "/v1/runs/unused-settings/config.toml"});
  EXPECT_EQ(train(config, {dir.path() / "e"}).steps, config.steps);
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

TEST(Settings, APresetsValueGivesWayToTheUsersChoice) {
  const auto with = [](const char* env, const char* preset, const Override& choice) {
    return make_config({.env = env, .preset = preset, .overrides = {choice}});
  };
  EXPECT_EQ(with("rover", "", {"eval_every", "100"}).best_model, BestModelChoice::kHighestScore);
  EXPECT_EQ(with("rover", "", {"eval_every", "1e12"}).best_model, BestModelChoice::kLast);
  EXPECT_FALSE(with("pong", "rainbow", {"munchausen", "true"}).double_q);
  EXPECT_FALSE(with("pong", "rainbow", {"algorithm", "pqn"}).prioritized);
  EXPECT_EQ(with("pong", "", {"algorithm", "pqn"}).n_step_max, std::nullopt);
}

}  // namespace
}  // namespace qrush::testing
