#include "game_score.h"

namespace qrush {
namespace {

double counted(nb::handle numbers, size_t index) {
  return NumberArray(nb::object(numbers[index]), "a statistics wrapper's count")[0];
}

}  // namespace

Tally::Tally(nb::handle numbers)
    : games(static_cast<int64_t>(counted(numbers, 0))),
      last_score(counted(numbers, 1)),
      length(static_cast<int64_t>(counted(numbers, 2))),
      score(counted(numbers, 3)) {}

void GameScore::begin(const Tally& tally) {
  games_ = tally.games;
  length_ = tally.length;
  settled_score_ = unsettled_rewards_ = 0;
}

void GameScore::count(StepResult& step) {
  ++length_;
  unsettled_rewards_ += step.reward;
  step.score = 0;
}

bool GameScore::settle(StepResult& step, const Tally& tally) {
  const bool ended = tally.games > games_;
  step.score = step.score.value_or(0) + (ended ? tally.last_score : tally.score) - settled_score_;
  begin(tally);
  if (!ended) settled_score_ = tally.score;
  return ended;
}

void GameScore::settle_after_reset(StepResult& step, const Tally& tally) {
  const bool ended = tally.games > games_;
  step.game_continues = !ended && tally.length > 0 && tally.length >= length_;
  if (ended || step.game_continues) {
    settle(step, tally);
  } else {
    step.score = step.score.value_or(0) + unsettled_rewards_;  // The reset wiped its count.
    begin(tally);
  }
}

}  // namespace qrush
