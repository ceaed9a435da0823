#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <span>

#include "qrush/archive.h"

namespace qrush {

/// The count of games, and the mean score of the last 100.
class Scoreboard {
 public:
  void add(double score) {
    recent_[games_++ % kWindow] = score;
    total();
  }

  /// The mean begins again, and the count goes on.
  void forget_scores() {
    recent_.fill(kForgotten);
    total();
  }

  int64_t games() const { return games_; }
  bool full() const { return scores_ == kWindow; }

  std::optional<double> mean() const {
    if (scores_ == 0) return std::nullopt;
    return sum_ / static_cast<double>(scores_);
  }

  void persist(Archive& archive) {
    archive(recent_, sum_, games_);
    Archive::require(games_ >= 0 && games_ < int64_t{1} << 62, "count of games");
    total();
  }

 private:
  static constexpr int64_t kWindow = 100;
  static constexpr double kForgotten = NAN;

  void total() {
    sum_ = 0;
    scores_ = 0;
    for (const double score : std::span(recent_).first(std::min(games_, kWindow))) {
      if (std::isnan(score)) continue;
      sum_ += score;
      ++scores_;
    }
  }

  std::array<double, kWindow> recent_{};
  double sum_ = 0;
  int64_t scores_ = 0;
  int64_t games_ = 0;
};

}  // namespace qrush
