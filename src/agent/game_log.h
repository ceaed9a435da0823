#pragma once

#include <vector>

#include "agent/agent.h"

namespace qrush {

/// Adds up each environment's game in progress, and keeps the records of those that end.
class GameLog {
 public:
  GameLog(int envs, int max_ended) : games_(envs) { ended_.reserve(max_ended); }

  void add_step(int env, double score) {
    games_[env].score += score;
    games_[env].length += 1;
  }
  void add_max_q(int env, double q) { games_[env].max_q.add(q); }
  void add_loss(double loss) { loss_.add(loss); }
  bool has_max_q(int env) const { return games_[env].max_q.count > 0; }

  void end_game(int env, int64_t step, double epsilon) {
    const Game& game = games_[env];
    ended_.push_back({step, game.score, game.length, epsilon, game.max_q.mean_since({}),
                      loss_.mean_since(game.loss_at_start)});
    begin_game(env);
  }
  void begin_game(int env) { games_[env] = {.loss_at_start = loss_}; }

  std::span<const GameRecord> ended() const { return ended_; }
  void forget_ended() { ended_.clear(); }

  void persist(Archive& archive) {
    archive(loss_);
    for (Game& game : games_) archive(game.score, game.length, game.max_q, game.loss_at_start);
  }

 private:
  struct Sum {
    double total = 0;
    double count = 0;

    void add(double value) {
      total += value;
      count += 1;
    }
    double mean_since(const Sum& start) const {
      return count == start.count ? 0 : (total - start.total) / (count - start.count);
    }
    void persist(Archive& archive) { archive(total, count); }
  };

  struct Game {
    double score = 0;
    int64_t length = 0;
    Sum max_q{};
    Sum loss_at_start{};
  };

  std::vector<Game> games_;
  Sum loss_;
  std::vector<GameRecord> ended_;
};

}  // namespace qrush
