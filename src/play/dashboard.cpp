#include "play/dashboard.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "base/text.h"
#include "draw/palette.h"
#include "math/exploration.h"

namespace qrush {
namespace {

using namespace palette;

constexpr int kLeastHeight = 420;
constexpr int kPanelWidth = 290;
constexpr int kPadding = 16;
constexpr int kHeadingHeight = 24;
constexpr int kLeastRowHeight = 13;
constexpr size_t kTracedPictures = 150;
constexpr TextStyle kHeading{14, kFaint};

/// Scaled by a whole factor, which keeps pixels square, to about the panel's height.
Box fitted(int width, int height) {
  constexpr int kMostWidth = 960;
  constexpr int kMostHeight = 720;
  const int shrink = std::max((width - 1) / kMostWidth, (height - 1) / kMostHeight) + 1;
  const int grow = std::max(1, std::min((kLeastHeight + height / 2) / height, kMostWidth / width));
  return {0, 0, std::max(width * grow / shrink, 1), std::max(height * grow / shrink, 1)};
}

std::string value_text(double value) {
  const double size = std::abs(value);
  return size >= 1e5 ? formatted("{:.2g}", value)
                     : formatted("{:.{}f}", value, size >= 1000 ? 0 : (size >= 100 ? 1 : 2));
}

/// The indices of at most `count` of the largest keys, in their own order.
std::vector<int> largest(const std::vector<double>& keys, size_t count) {
  std::vector<int> indices(keys.size());
  std::iota(indices.begin(), indices.end(), 0);
  std::ranges::stable_sort(indices, std::greater(), [&](int index) { return keys[index]; });
  indices.resize(std::min(count, indices.size()));
  std::ranges::sort(indices);
  return indices;
}

/// Three channels are colours. Any other number are grey pictures. `white` is the brightest level.
std::vector<Picture> pictures_of(const EnvSpec& spec, std::span<const uint8_t> observation,
                                 int white) {
  const size_t plane = size_t{1} * spec.height * spec.width;
  const size_t planes = spec.channels == 3 ? 3 : 1;
  std::vector<Picture> pictures;
  for (; !observation.empty(); observation = observation.subspan(spec.frame_bytes())) {
    for (size_t first = 0; first < spec.frame_pixels(); first += planes * plane) {
      Picture picture{spec.width, spec.height, std::vector<uint8_t>(plane * 3)};
      for (size_t i = 0; i < picture.rgb.size(); ++i) {
        picture.rgb[i] = observation[first + i % planes * plane + i / 3] * UINT8_MAX / white;
      }
      pictures.push_back(std::move(picture));
    }
  }
  return pictures;
}

/// Small codes would look black, so they are stretched. A picture keeps its own brightness.
int white_of(const EnvSpec& spec, std::span<const uint8_t> observation) {
  constexpr int kLargestCode = 63;
  int brightest = 1;
  for (; !observation.empty(); observation = observation.subspan(spec.frame_bytes())) {
    brightest = std::max<int>(brightest, std::ranges::max(observation.first(spec.frame_pixels())));
  }
  return brightest <= kLargestCode ? brightest : UINT8_MAX;
}

}  // namespace

Dashboard::Dashboard(EnvSpec spec, std::string title, std::string value_name, bool show_input)
    : spec_(std::move(spec)),
      title_(std::move(title)),
      value_name_(std::move(value_name)),
      show_input_(show_input) {}

void Dashboard::Scale::follow(double lowest, double highest) {
  constexpr double kEasing = 0.15;
  const double margin = (highest - lowest) / 8 + std::max(std::abs(highest) / 100, 1e-6);
  if (low == high) low = high = highest;
  low = std::min(std::lerp(low, lowest - 3 * margin, kEasing), lowest - 2 * margin);
  high = std::max(std::lerp(high, highest + margin, kEasing), highest + margin);
}

void Dashboard::lay_out(const Picture& scene) {
  constexpr int kFramesWidth = 84 + 2 * kPadding;
  constexpr int kNumbersWidth = 130;
  const bool images = spec_.kind == EnvSpec::Kind::kImage;
  if (!scene.rgb.empty()) scene_box_ = fitted(scene.width, scene.height);
  const int height = std::max(kLeastHeight, (scene_box_.height + 1) / 2 * 2);
  scene_box_.top = (height - scene_box_.height) / 2;

  int input_width = 0;
  if (show_input_ || scene.rgb.empty()) input_width = images ? kFramesWidth : kNumbersWidth;
  if (images && scene.rgb.empty()) input_width = kLeastHeight;
  input_box_ = {(scene_box_.width + 1) / 2 * 2, 0, input_width, height};
  panel_box_ = {input_box_.right(), 0, kPanelWidth, height};
}

Picture Dashboard::draw(const Moment& moment) {
  if (panel_box_.width == 0) lay_out(moment.scene);
  Canvas canvas(panel_box_.right(), panel_box_.height, kPanel);
  if (!moment.scene.rgb.empty()) canvas.paste(moment.scene, scene_box_);

  if (input_box_.width > 0) {
    const Box box{input_box_.left + kPadding, kPadding + kHeadingHeight,
                  input_box_.width - 2 * kPadding, input_box_.height - kHeadingHeight - kPadding};
    canvas.text("network input", {1.0 * box.left, kPadding + 12}, kHeading);
    if (spec_.kind == EnvSpec::Kind::kImage) {
      draw_frames(canvas, moment.observation, box);
    } else {
      draw_numbers(canvas, moment.observation, box);
    }
    canvas.fill({panel_box_.left - 1, 0, 1, panel_box_.height}, kGround);
  }

  constexpr int kScoreHeight = 96;
  const int left = panel_box_.left + kPadding;
  const int width = kPanelWidth - 2 * kPadding;
  canvas.text(title_, {1.0 * left, kPadding + 12}, kHeading, width);
  const bool whole = moment.score == std::round(moment.score);
  canvas.text(formatted("score {:.{}f}", moment.score, whole ? 0 : 1), {1.0 * left, 62},
              {32, kBright}, width);
  canvas.text(moment.caption, {1.0 * left, 83}, {14, moment.action ? kFaint : kAmber}, width);

  // The trace has whatever room the bars leave.
  const int room = panel_box_.height - kScoreHeight - kPadding;
  const int bars_height = std::min(room, kHeadingHeight + 16 + 28 * spec_.action_count());
  draw_bars(canvas, moment, {left, kScoreHeight + 8, width, bars_height});
  const Box trace{left, kScoreHeight + bars_height + kPadding, width,
                  room - bars_height - kPadding};
  if (trace.height >= 2 * kHeadingHeight) draw_trace(canvas, trace);
  return std::move(canvas).finish();
}

void Dashboard::draw_bars(Canvas& canvas, const Moment& moment, const Box& box) {
  constexpr int kValueWidth = 48;
  constexpr int kAxisHeight = 16;
  const int rows_height = box.height - kHeadingHeight - kAxisHeight;
  const auto is_allowed = [&](int action) {
    return moment.allowed.empty() || moment.allowed[action] != 0;
  };
  const double best = moment.values[greedy_action(moment.values, moment.allowed)];
  double worst = best;
  std::vector<double> ranks;
  for (int action = 0; action < spec_.action_count(); ++action) {
    if (is_allowed(action)) worst = std::min<double>(worst, moment.values[action]);
    ranks.push_back(action == moment.action ? INFINITY : moment.values[action]);
  }
  if (moment.action || best_values_.empty()) {
    bar_scale_.follow(worst, best);
    best_values_.push_back(best);
    if (best_values_.size() > kTracedPictures) best_values_.pop_front();
  }

  const std::vector<int> shown = largest(ranks, rows_height / kLeastRowHeight);
  const int row_height = rows_height / static_cast<int>(shown.size());
  const double text_height = std::min(15, row_height - 2);
  size_t longest_name = 0;
  for (const std::string& name : spec_.action_names) {
    longest_name = std::max(longest_name, name.size());
  }
  const int name_width = std::min(120, 12 + static_cast<int>(longest_name * text_height * 0.58));
  canvas.text(shown.size() == ranks.size() ? formatted("{} of each action", value_name_)
                                           : formatted("{} of {} of the {} actions", value_name_,
                                                       shown.size(), ranks.size()),
              {1.0 * box.left, box.top + 12.0}, kHeading, box.width);

  Box track{box.left + name_width, box.top + kHeadingHeight, box.width - name_width - kValueWidth,
            row_height * 2 / 3};
  for (const int action : shown) {
    const bool taken = action == moment.action;
    const Colour ink = taken ? kAmber : (is_allowed(action) ? kBright : kOutline);
    const double baseline = track.top + track.height / 2.0 + text_height / 3;
    canvas.text(spec_.action_names[action], {1.0 * box.left, baseline}, {text_height, ink},
                name_width - 4);
    canvas.text(value_text(moment.values[action]), {1.0 * box.right(), baseline},
                {text_height, ink, Align::kRight});
    canvas.fill(track, kGround);
    Box bar = track;
    bar.width = static_cast<int>(track.width *
                                 std::clamp(bar_scale_.share(moment.values[action]), 0.0, 1.0));
    if (is_allowed(action)) canvas.fill(bar, taken ? kAmber : kBlue);
    track.top += row_height;
  }
  const double baseline = track.top + 8;
  canvas.text(value_text(bar_scale_.low), {1.0 * track.left, baseline}, {12, kFaint});
  canvas.text(value_text(bar_scale_.high), {1.0 * track.right(), baseline},
              {12, kFaint, Align::kRight});
}

void Dashboard::draw_trace(Canvas& canvas, const Box& box) const {
  const auto [lowest, highest] = std::ranges::minmax(best_values_);
  canvas.text(formatted("best {} lately", value_name_), {1.0 * box.left, box.top + 12.0}, kHeading);
  canvas.text(formatted("{} to {}", value_text(lowest), value_text(highest)),
              {1.0 * box.right(), box.top + 12.0}, {12, kFaint, Align::kRight});
  const Box plot{box.left, box.top + kHeadingHeight - 4, box.width,
                 box.height - kHeadingHeight + 4};
  canvas.fill(plot, kSky);
  std::vector<Point> points;
  for (const double value : best_values_) {
    const double along = static_cast<double>(points.size()) / kTracedPictures;
    const double up = highest > lowest ? (value - lowest) / (highest - lowest) : 0.5;
    points.push_back({std::lerp(plot.left + 6, plot.right() - 6, along),
                      std::lerp(plot.bottom() - 6, plot.top + 6, up)});
  }
  canvas.line(points, 1.6, kBlue);
  canvas.disc(points.back(), 3, kAmber);
}

void Dashboard::draw_frames(Canvas& canvas, std::span<const uint8_t> observation,
                            const Box& box) const {
  const std::vector<Picture> pictures =
      pictures_of(spec_, observation, white_of(spec_, observation));
  const int count = static_cast<int>(pictures.size());
  const int gap = count > 8 ? 2 : 10;
  const auto scale_with = [&](int columns) {
    const int rows = (count + columns - 1) / columns;
    return std::min((1.0 * (box.width + gap) / columns - gap) / spec_.width,
                    (1.0 * box.height / rows - gap) / spec_.height);
  };
  int columns = 1;
  for (int tried = 2; tried <= count; ++tried) {
    if (scale_with(tried) > scale_with(columns)) columns = tried;
  }
  const int width = std::max(1, static_cast<int>(spec_.width * scale_with(columns)));
  const int height = std::max(1, static_cast<int>(spec_.height * scale_with(columns)));
  for (int i = 0; i < count; ++i) {
    canvas.paste(pictures[i], {box.left + i % columns * (width + gap),
                               box.top + i / columns * (height + gap), width, height});
  }
}

void Dashboard::draw_numbers(Canvas& canvas, std::span<const uint8_t> observation,
                             const Box& box) const {
  constexpr int kRowHeight = 22;
  std::vector<float> numbers(observation.size() / sizeof(float));
  std::memcpy(numbers.data(), observation.data(), observation.size());
  std::vector<double> sizes(numbers.size());
  std::ranges::transform(numbers, sizes.begin(), [](float number) { return std::abs(number); });
  double baseline = box.top + 14;
  for (const int index : largest(sizes, box.height / kRowHeight)) {
    canvas.text(std::to_string(index), {1.0 * box.left, baseline}, {12, kFaint});
    canvas.text(value_text(numbers[index]), {1.0 * box.right(), baseline},
                {15, kBright, Align::kRight});
    baseline += kRowHeight;
  }
}

}  // namespace qrush
