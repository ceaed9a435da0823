#pragma once

#include <algorithm>
#include <array>
#include <numeric>
#include <optional>

#include "qrush/archive.h"

namespace qrush {

/// The count of games, and the mean score of the last 100.
class Scoreboard {
 public:
  void add(double score) {
    recent_[games_++ % kWindow] = score;
    sum_ = std::accumulate(recent_.begin(), recent_.end(), 0.0);
  }

  int64_t games() const { return games_; }
  bool full() const { return games_ >= kWindow; }

  std::optional<double> mean() const {
    if (games_ == 0) return std::nullopt;
    return sum_ / static_cast<double>(std::min(games_, kWindow));
  }

  void persist(Archive& archive) {
    archive(recent_, sum_, games_);
    Archive::require(games_ >= 0 && games_ < int64_t{1} << 62, "count of games");
  }

 private:
  static constexpr int64_t kWindow = 100;

  std::array<double, kWindow> recent_{};
  double sum_ = 0;
  int64_t games_ = 0;
};

}  // namespace qrush
