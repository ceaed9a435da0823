#include "policy/evaluation.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/text.h"
#include "env/frame_stack.h"
#include "math/exploration.h"
#include "policy/env_source.h"

namespace qrush {
namespace {

/// One environment, the frames that it showed last, and the game that it is playing. Of n players,
/// the i-th plays games i, i + n, ... to their ends: taking the first games to finish would favour
/// short ones.
class Player {
 public:
  Player(const EnvSpec& spec, const EvalOptions& options, int first_game)
      : spec_(&spec),
        options_(&options),
        random_(options.seed, Stream::kEvaluation, first_game),
        frame_(spec),
        stack_(spec, frame_.bytes().size()),
        game_(first_game) {}

  bool finished() const { return game_ >= options_->episodes; }

  /// Appends the frames of the observation that is to be acted on.
  void observe(std::vector<const uint8_t*>& observations) {
    if (!env_) {
      env_ = options_->env(random_.bits());
      EnvSpec own = env_->spec();  // The frames are stacked here, as the network needs them.
      own.history = spec_->history;
      own.padding = spec_->padding;
      require_same_spec(*spec_, own);
      begin_episode();
    }
    stack_.list(observations);
  }

  void step(std::span<const float> q, Evaluation& evaluation) {
    const ActionMask allowed = frame_.frame().allowed;
    const int action = random_.chance(*options_->epsilon)
                           ? random_action(random_, spec_->action_count(), allowed)
                           : greedy_action(q, allowed);
    const StepResult result = env_->step(action, frame_.frame());
    stack_.push(frame_.bytes());

    const double score = evaluation.scores[game_] += result.score.value_or(result.reward);
    const int64_t length = ++evaluation.lengths[game_];
    if (!std::isfinite(score)) {
      throw Error(formatted("the reward at step {} of an evaluation game is not finite", length));
    }
    const bool game_over = result.episode_over() && !result.game_continues;
    const bool cut_off = !game_over && length >= options_->max_episode_steps;
    if (game_over || cut_off) game_ += options_->concurrent_games;
    if (cut_off) {
      env_.reset();  // An environment cannot be restarted in mid-game, so it is made anew.
    } else if (result.episode_over() && !finished()) {
      begin_episode();
    }
  }

 private:
  void begin_episode() {
    env_->reset(frame_.frame());
    stack_.begin_episode(frame_.bytes());
  }

  const EnvSpec* spec_;
  const EvalOptions* options_;
  Random random_;
  std::unique_ptr<Env> env_;
  FrameBuffer frame_;
  FrameStack stack_;
  int game_;
};

}  // namespace

double Evaluation::mean() const {
  return std::accumulate(scores.begin(), scores.end(), 0.0) / static_cast<double>(scores.size());
}

double Evaluation::standard_deviation() const {
  const double centre = mean();
  double sum = 0;
  for (const double score : scores) sum += (score - centre) * (score - centre);
  return std::sqrt(sum / static_cast<double>(scores.size()));
}

std::optional<Evaluation> play_games(QFunction& q_function, const EnvSpec& spec,
                                     const EvalOptions& options, ThreadPool& pool,
                                     const std::function<bool()>& goes_on) {
  Evaluation evaluation{std::vector<double>(options.episodes),
                        std::vector<int64_t>(options.episodes)};
  std::vector<Player> players;
  const int player_count = std::min(options.episodes, options.concurrent_games);
  players.reserve(player_count);
  for (int i = 0; i < player_count; ++i) players.emplace_back(spec, options, i);
  const size_t actions = spec.action_count();
  std::vector<const uint8_t*> observations;
  while (!players.empty()) {
    if (goes_on && !goes_on()) return std::nullopt;
    if (options.poll) options.poll();
    observations.clear();
    for (Player& player : players) player.observe(observations);
    const std::span<const float> q = q_function(observations);
    pool.for_each(static_cast<int>(players.size()), spec.kind == EnvSpec::Kind::kImage,
                  [&](int i) { players[i].step(q.subspan(i * actions, actions), evaluation); });
    std::erase_if(players, [](const Player& player) { return player.finished(); });
  }
  return evaluation;
}

}  // namespace qrush
