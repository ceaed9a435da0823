// The native half of qrush.VectorEnv.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "base/random.h"
#include "base/text.h"
#include "bindings.h"
#include "block.h"
#include "env/frame_stack.h"
#include "env/history.h"
#include "numpy_array.h"
#include "policy/env_source.h"
#include "qrush/picture.h"

namespace qrush {
namespace {

/// When an environment whose episode has ended begins the next: Gymnasium's AutoresetMode.
enum class Autoreset { kNextStep, kSameStep, kDisabled };

/// One environment, with its stack of frames and its game's score.
class Player {
 public:
  Player(const EnvSpec& spec, Random seeds)
      : seeds_(seeds),
        buffer_(spec),
        stack_(spec, spec.frame_bytes()),
        frame_bytes_(spec.frame_bytes()) {}

  void seed(Random seeds) {
    seeds_ = seeds;
    env_.reset();
  }

  /// An Env starts over only at a game's end, so at any other time a new one takes its place.
  void abandon_game(const EnvFactory& make) {
    if (env_ && episode_over() && !result_.game_continues) return;
    env_.reset();
    env_ = make(seeds_.bits());
    result_ = {};
  }

  void begin_episode() {
    if (!result_.game_continues) score_ = 0;
    result_ = {};
    env_->reset(buffer_.frame());
    stack_.begin_episode(buffer_.bytes().first(frame_bytes_));
  }

  StepResult step(int action) {
    result_ = env_->step(action, buffer_.frame());
    score_ += result_.score.value_or(result_.reward);
    stack_.push(buffer_.bytes().first(frame_bytes_));
    return result_;
  }

  bool episode_over() const { return result_.episode_over(); }
  double score() const { return score_; }
  const FrameStack& stack() const { return stack_; }
  std::span<const uint8_t> allowed() const { return buffer_.bytes().subspan(frame_bytes_); }
  Drawable& drawable() const { return dynamic_cast<Drawable&>(*env_); }

 private:
  Random seeds_;
  std::unique_ptr<Env> env_;
  FrameBuffer buffer_;
  FrameStack stack_;
  size_t frame_bytes_;
  StepResult result_;
  double score_ = 0;
};

class VectorEnvBlock : Block {
 public:
  VectorEnvBlock(const SettingTexts& settings, Autoreset autoreset,
                 std::shared_ptr<SharedThreads> threads)
      : Block("VectorEnv", std::move(threads)),
        config_(make_config({.overrides = overrides_of(settings)})),
        make_(env_source(config_).single),
        autoreset_(autoreset) {
    const std::unique_ptr<Env> sample = make_(0);
    spec_ = with_history(config_, sample->spec());
    steps_per_second_ = dynamic_cast<Drawable&>(*sample).steps_per_second();
    for (int i = 0; i < config_.num_envs; ++i) {
      players_.emplace_back(spec_, Random(config_.seed, Stream::kEnv, i));
    }
  }

  const Config& config() const { return config_; }
  const EnvSpec& spec() const { return spec_; }
  double steps_per_second() const { return steps_per_second_; }

  std::vector<int> observation_shape() const {
    if (spec_.kind == EnvSpec::Kind::kImage) {
      return {spec_.history * spec_.channels, spec_.height, spec_.width};
    }
    if (spec_.history > 1) return {spec_.history, spec_.channels};
    return {spec_.channels};
  }

  /// `seeds` has for each environment nothing, or a seed and which of its streams to take.
  nb::tuple reset(const std::vector<std::optional<std::pair<uint64_t, uint64_t>>>& seeds,
                  nb::handle reset_mask) {
    const BlockCall call = begin_call();
    const bool all = reset_mask.is_none();
    if (!all) require_started("a reset_mask");
    const std::vector<int> chosen =
        all ? std::vector(size(), 1)
            : whole_numbers(reset_mask, "reset_mask", batch_shape(size()), 0, 1);
    Bytes observations = new_observations();
    call.compute([&] {
      started_ = false;
      for (size_t i = 0; i < size(); ++i) {
        if (chosen[i] == 0) continue;
        Player& player = players_[i];
        const auto& seed = seeds.at(i);
        if (seed) player.seed(Random(seed->first, Stream::kEnv, seed->second));
        if (all || seed || !player.episode_over()) player.abandon_game(make_);
      }
      for_each_player([&](size_t i, Player& player) {
        if (chosen[i] != 0) player.begin_episode();
        player.stack().join(&observations[i * observation_bytes()]);
      });
      started_ = true;
    });
    return nb::make_tuple(to_numpy(std::move(observations), size(), {observation_bytes()}),
                          masks());
  }

  /// The observations as bytes, the rewards, `terminated`, `truncated`, and the masks; the scores,
  /// if a game has ended, with NaN for the others; and the last observations, if an episode has
  /// ended and the next has begun.
  nb::tuple step(nb::handle given_actions) {
    const BlockCall call = begin_call();
    require_started("step");
    const std::vector<int> actions =
        whole_numbers(given_actions, "actions", batch_shape(size()), 0, spec_.action_count() - 1);
    if (autoreset_ == Autoreset::kDisabled &&
        std::ranges::any_of(players_, &Player::episode_over)) {
      throw UsageError("an episode has ended and autoreset is disabled, so reset must come first");
    }
    Bytes observations = new_observations();
    Bytes last_observations = autoreset_ == Autoreset::kSameStep ? new_observations() : nullptr;
    std::vector<double> rewards(size());
    std::vector<double> scores(size(), NAN);
    auto terminated = std::make_unique<bool[]>(size());
    auto truncated = std::make_unique<bool[]>(size());
    std::atomic<bool> restarted = false;
    call.compute([&] {
      started_ = false;  // Stays so if an environment throws, as the others have moved on.
      for_each_player([&](size_t i, Player& player) {
        if (player.episode_over()) {
          player.begin_episode();
        } else {
          const StepResult result = player.step(actions[i]);
          rewards[i] = result.reward;
          terminated[i] = result.terminated;
          truncated[i] = result.truncated;
          if (result.episode_over() && !result.game_continues) scores[i] = player.score();
        }
        if (player.episode_over() && autoreset_ == Autoreset::kSameStep) {
          player.stack().join(&last_observations[i * observation_bytes()]);
          player.begin_episode();
          restarted = true;
        }
        player.stack().join(&observations[i * observation_bytes()]);
      });
      started_ = true;
    });
    const bool game_ended = !std::ranges::all_of(scores, [](double x) { return std::isnan(x); });
    return nb::make_tuple(
        to_numpy(std::move(observations), size(), {observation_bytes()}),
        to_numpy(std::move(rewards), size()), to_numpy(std::move(terminated), size()),
        to_numpy(std::move(truncated), size()), masks(),
        game_ended ? to_numpy(std::move(scores), size()) : nb::none(),
        restarted ? to_numpy(std::move(last_observations), size(), {observation_bytes()})
                  : nb::none());
  }

  nb::list render() {
    const BlockCall call = begin_call();
    require_started("render");
    nb::list pictures;
    for (const Player& player : players_) {
      Picture picture = call.compute([&] { return player.drawable().draw(); });
      pictures.append(to_numpy(std::move(picture.rgb), picture.height,
                               {static_cast<size_t>(picture.width), 3}));
    }
    return pictures;
  }

 private:
  using Bytes = std::unique_ptr<uint8_t[]>;

  size_t size() const { return players_.size(); }
  size_t observation_bytes() const { return spec_.history * spec_.frame_bytes(); }
  Bytes new_observations() const {
    return std::make_unique_for_overwrite<uint8_t[]>(size() * observation_bytes());
  }

  void require_started(std::string_view what) const {
    if (!started_) throw UsageError(formatted("{} needs a reset of every environment first", what));
  }

  template <class Task>
  void for_each_player(const Task& task) {
    pool().for_each(static_cast<int>(size()), spec_.kind == EnvSpec::Kind::kImage,
                    [&](size_t i) { task(i, players_[i]); });
  }

  nb::object masks() const {
    if (!spec_.masks_actions) return nb::none();
    std::vector<int8_t> allowed;
    for (const Player& player : players_) allowed.append_range(player.allowed());
    return to_numpy(std::move(allowed), size(), {spec_.action_names.size()});
  }

  Config config_;
  EnvFactory make_;
  Autoreset autoreset_;
  EnvSpec spec_;
  double steps_per_second_ = 0;
  std::vector<Player> players_;
  bool started_ = false;
};

}  // namespace

void bind_vector_env_block(nb::module_& module) {
  using Self = const VectorEnvBlock&;
  nb::enum_<Autoreset>(module, "Autoreset")
      .value("NEXT_STEP", Autoreset::kNextStep)
      .value("SAME_STEP", Autoreset::kSameStep)
      .value("DISABLED", Autoreset::kDisabled);
  nb::class_<VectorEnvBlock>(module, "VectorEnv")
      .def(nb::init<const SettingTexts&, Autoreset, std::shared_ptr<SharedThreads>>())
      .def_prop_ro("settings_toml", [](Self self) { return to_toml(self.config()); })
      .def_prop_ro("action_names", [](Self self) { return self.spec().action_names; })
      .def_prop_ro("observation_shape", &VectorEnvBlock::observation_shape)
      .def_prop_ro("steps_per_second", &VectorEnvBlock::steps_per_second)
      .def("reset", &VectorEnvBlock::reset, nb::arg(), nb::arg().none())
      .def("step", &VectorEnvBlock::step, nb::arg().none())
      .def("render", &VectorEnvBlock::render);
}

}  // namespace qrush
