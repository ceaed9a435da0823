#pragma once

#include <deque>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "draw/canvas.h"
#include "qrush/env.h"

namespace qrush {

/// One step of a game, as the dashboard shows it.
struct Moment {
  /// The environment's own picture. If it is empty, the observation stands in.
  Picture scene;
  /// The frames that the network is given, oldest first.
  std::span<const uint8_t> observation;
  std::span<const float> values;
  /// As Frame::allowed.
  std::span<const uint8_t> allowed;
  /// The action that is about to be taken; none once the game has ended.
  std::optional<int> action;
  double score = 0;
  std::string caption;
};

/// Lays out the scene, the score, a bar for each action's value and, if asked, the network's input.
/// All of its pictures have one size, which is even in both directions.
class Dashboard {
 public:
  /// `value_name` is "Q", or whatever else the network gives for each action.
  Dashboard(EnvSpec spec, std::string title, std::string value_name, bool show_input);

  Picture draw(const Moment& moment);

 private:
  /// Takes in new values at once and lets old ones go slowly, so that bars move and do not jump.
  struct Scale {
    double low = 0;
    double high = 0;

    void follow(double lowest, double highest);
    double share(double value) const { return (value - low) / (high - low); }
  };

  void lay_out(const Picture& scene);
  void draw_bars(Canvas& canvas, const Moment& moment, const Box& box);
  void draw_trace(Canvas& canvas, const Box& box) const;
  void draw_frames(Canvas& canvas, std::span<const uint8_t> observation, const Box& box) const;
  void draw_numbers(Canvas& canvas, std::span<const uint8_t> observation, const Box& box) const;

  EnvSpec spec_;
  std::string title_;
  std::string value_name_;
  bool show_input_;

  Box scene_box_;
  Box input_box_;
  Box panel_box_;
  Scale bar_scale_;
  std::deque<double> best_values_;
};

}  // namespace qrush
