#include <algorithm>
#include <cctype>
#include <ranges>

#include "base/text.h"
#include "report/charts.h"
#include "report/escapes.h"
#include "report/scale.h"

// Plain shapes and text with attributes only, which editors and LaTeX's converters all read.

namespace qrush {
namespace {

// In pixels.
constexpr double kPlotWidth = 440;
constexpr double kPlotHeight = 250;
constexpr double kPlotTop = 36;
constexpr double kMargin = 16;
constexpr double kRowHeight = 24;
constexpr double kXAxisHeight = 44;
constexpr double kSwatchWidth = 26;

constexpr std::string_view kInk = "#1d2433";
constexpr std::string_view kGrid = "#e3e6ed";
constexpr std::string_view kDashed = R"( stroke-dasharray="4 3")";
constexpr std::string_view kCentred = R"( text-anchor="middle")";
constexpr std::string_view kFlushRight = R"( text-anchor="end")";

/// A guess, since the viewer chooses the font. Characters of three bytes are mostly full width.
double text_width(std::string_view text) {
  double width = 0;
  for (const unsigned char c : text) width += c >= 128 ? 4.4 : std::isupper(c) != 0 ? 9.5 : 7.2;
  return width;
}

class Svg {
 public:
  /// `y` is the middle of the letters.
  void text(double x, double y, std::string_view words, std::string_view attributes = "") {
    body_ += formatted("<text x=\"{:.1f}\" y=\"{:.1f}\"{}>{}</text>\n", x, y + 4, attributes,
                       xml_text(words));
  }

  void line(double x1, double y1, double x2, double y2, std::string_view colour, double width = 1,
            std::string_view attributes = "") {
    polyline(point(x1, y1) + point(x2, y2), colour, width, attributes);
  }

  void polyline(std::string_view points, std::string_view colour, double width,
                std::string_view attributes) {
    body_ +=
        formatted("<polyline points=\"{}\" fill=\"none\" stroke=\"{}\" stroke-width=\"{}\"{}/>\n",
                  points, colour, width, attributes);
  }

  void shade(std::string_view points, std::string_view colour) {
    body_ +=
        formatted("<polygon points=\"{}\" fill=\"{}\" fill-opacity=\"0.16\"/>\n", points, colour);
  }

  void dot(double x, double y, double radius, std::string_view colour) {
    body_ += formatted("<circle cx=\"{:.1f}\" cy=\"{:.1f}\" r=\"{}\" fill=\"{}\"/>\n", x, y, radius,
                       colour);
  }

  void x_axis(const Scale& scale, double left, double bottom, std::string_view title) {
    for (const Scale::Tick& tick : scale.ticks()) {
      line(tick.pixel, kPlotTop, tick.pixel, bottom, kGrid);
      text(tick.pixel, bottom + 13, tick.text, kCentred);
    }
    line(left, bottom, left + kPlotWidth, bottom, kInk);
    text(left + kPlotWidth / 2, bottom + 32, title, kCentred);
  }

  std::string document(std::string_view title, double right, double height) {
    constexpr double kTitleEnlargement = 1.25;
    text(kMargin, kMargin, title, R"( font-size="14" font-weight="bold")");
    const double width = std::max(right, kMargin + kTitleEnlargement * text_width(title)) + kMargin;
    return formatted(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{0:.0f}\" height=\"{1:.0f}\" "
        "viewBox=\"0 0 {0:.0f} {1:.0f}\" font-family=\"Helvetica, Arial, sans-serif\" "
        "font-size=\"12\" fill=\"{2}\" stroke-linejoin=\"round\">\n<title>{3}</title>\n"
        "<rect width=\"{0:.0f}\" height=\"{1:.0f}\" fill=\"#fff\"/>\n{4}</svg>\n",
        width, height, kInk, xml_text(title), body_);
  }

  static std::string point(double x, double y) { return formatted("{:.1f},{:.1f} ", x, y); }

 private:
  std::string body_;
};

class LinePicture {
 public:
  explicit LinePicture(const LineChart& chart)
      : chart_(chart),
        lines_(std::span(chart.lines).first(std::min(chart.lines.size(), kColours.size()))),
        y_(y_values(), kBottom, kPlotTop, chart.logarithmic),
        left_(2 * kMargin + 6 + widest_y_tick()),
        x_(x_values(), left_, left_ + kPlotWidth) {}

  std::string draw() {
    draw_axes();
    for (const LineChart::Line& line : lines_) draw_band(line);
    for (const LineChart::Line& line : lines_) draw_line(line);
    const auto [right, bottom] = draw_legend();
    const bool all = lines_.size() == chart_.lines.size();
    return svg_.document(all ? chart_.title
                             : formatted("{} (the best {} of {} arms)", chart_.title, lines_.size(),
                                         chart_.lines.size()),
                         right, bottom);
  }

 private:
  static constexpr double kBottom = kPlotTop + kPlotHeight;

  std::vector<double> x_values() const {
    std::vector<double> values(chart_.x.from_zero ? 1 : 0);
    for (const LineChart::Line& line : lines_) {
      for (const BandPoint& point : line.points) values.push_back(point.x / chart_.x.unit);
    }
    return values;
  }

  std::vector<double> y_values() const {
    std::vector<double> values;
    for (const LineChart::Line& line : lines_) {
      for (const BandPoint& point : line.points)
        values.insert(values.end(), {point.y, point.low, point.high});
    }
    return values;
  }

  double widest_y_tick() const {
    double widest = 0;
    for (const Scale::Tick& tick : y_.ticks()) widest = std::max(widest, text_width(tick.text));
    return widest;
  }

  double x_of(const BandPoint& point) const { return x_.pixel(point.x / chart_.x.unit); }

  template <class Points>
  std::string path(Points&& points, double BandPoint::* side) const {
    std::string text;
    for (const BandPoint& point : points) text += Svg::point(x_of(point), y_.pixel(point.*side));
    return text;
  }

  void draw_axes() {
    for (const Scale::Tick& tick : y_.ticks()) {
      svg_.line(left_, tick.pixel, left_ + kPlotWidth, tick.pixel, kGrid);
      svg_.text(left_ - 6, tick.pixel, tick.text, kFlushRight);
    }
    svg_.x_axis(x_, left_, kBottom, chart_.x.title);
    svg_.line(left_, kPlotTop, left_, kBottom, kInk);
    svg_.text(-(kPlotTop + kBottom) / 2, kMargin, chart_.y_title,
              formatted("{} transform=\"rotate(-90)\"", kCentred));
  }

  void draw_band(const LineChart::Line& line) {
    const auto is_wide = [](const BandPoint& point) { return point.low < point.high; };
    if (std::ranges::none_of(line.points, is_wide)) return;
    svg_.shade(path(line.points, &BandPoint::low) +
                   path(line.points | std::views::reverse, &BandPoint::high),
               line.colour);
  }

  void draw_line(const LineChart::Line& line) {
    const std::span<const BandPoint> points = line.points;
    if (points.empty()) return;
    if (points.size() == 1) svg_.dot(x_of(points[0]), y_.pixel(points[0].y), 3, line.colour);
    const size_t whole = std::ranges::find_if(points, &BandPoint::some_ended) - points.begin();
    svg_.polyline(path(points.first(whole), &BandPoint::y), line.colour, 2, "");
    if (whole == points.size()) return;
    svg_.polyline(path(points.subspan(std::max<size_t>(whole, 1) - 1), &BandPoint::y), line.colour,
                  2, kDashed);
  }

  /// Gives the picture's right and bottom edges.
  std::pair<double, double> draw_legend() {
    double right = left_ + kPlotWidth;
    double x = left_;
    double y = kBottom + kXAxisHeight + kRowHeight / 2;
    for (const LineChart::Line& line : lines_) {
      if (line.points.empty()) continue;
      const double width = kSwatchWidth + text_width(line.name);
      if (x > left_ && x + width > right) {
        x = left_;
        y += kRowHeight * 0.75;
      }
      svg_.line(x, y, x + kSwatchWidth - 8, y, line.colour, 3);
      svg_.text(x + kSwatchWidth, y, line.name);
      right = std::max(right, x + width);
      x += width + kMargin;
    }
    return {right, y + kMargin};
  }

  const LineChart& chart_;
  std::span<const LineChart::Line> lines_;
  Scale y_;
  double left_;
  Scale x_;
  Svg svg_;
};

}  // namespace

std::string svg_of(const LineChart& chart) { return LinePicture(chart).draw(); }

std::string svg_of(const IntervalChart& chart) {
  double left = 0;
  std::vector<double> values{chart.mark};
  for (const auto& [name, colour, estimate] : chart.rows) {
    left = std::max(left, text_width(name) + 2 * kMargin);
    values.insert(values.end(), {estimate.value, estimate.low, estimate.high});
  }
  const Scale x(values, left, left + kPlotWidth);
  const double bottom = kPlotTop + kRowHeight * static_cast<double>(chart.rows.size());
  Svg svg;
  svg.x_axis(x, left, bottom, chart.x_title);
  if (!std::isnan(chart.mark)) {
    svg.line(x.pixel(chart.mark), kPlotTop, x.pixel(chart.mark), bottom, kInk, 1, kDashed);
  }
  double y = kPlotTop + kRowHeight / 2;
  for (const auto& [name, colour, estimate] : chart.rows) {
    svg.text(left - kMargin, y, name, kFlushRight);
    if (!std::isnan(estimate.low)) {
      svg.line(x.pixel(estimate.low), y, x.pixel(estimate.high), y, colour, 12,
               R"( stroke-opacity="0.35")");
    }
    svg.dot(x.pixel(estimate.value), y, 4.5, colour);
    y += kRowHeight;
  }
  return svg.document(chart.title, left + kPlotWidth, bottom + kXAxisHeight + 4);
}

}  // namespace qrush
