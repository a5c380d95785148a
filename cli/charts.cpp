#include "charts.hpp"

#include <algorithm>

#include <fmt/format.h>

#include <weir/jobs/table_text.hpp>

namespace weir::cli {
namespace {

// The frame of the plot, within a picture of 400 by 260.
constexpr double frame_left = 64;
constexpr double frame_right = 392;
constexpr double frame_top = 8;
constexpr double frame_bottom = 226;

class Frame {
 public:
  Frame(std::span<const Point> points, bool with_zero) : low_{points.front()}, high_{low_} {
    if (with_zero) low_[1] = high_[1] = 0;
    for (const Point& point : points) {
      low_ = {std::min(low_[0], point[0]), std::min(low_[1], point[1])};
      high_ = {std::max(high_[0], point[0]), std::max(high_[1], point[1])};
    }
  }

  [[nodiscard]] double x(const Point& point) const {
    return frame_left + share(point, 0) * (frame_right - frame_left);
  }
  [[nodiscard]] double y(const Point& point) const {
    return frame_bottom - share(point, 1) * (frame_bottom - frame_top);
  }

  [[nodiscard]] std::string dots(std::span<const Point> points, std::string_view style) const {
    std::string shapes;
    for (const Point& point : points)
      shapes += fmt::format(R"(<circle class="{}" cx="{:.1f}" cy="{:.1f}" r="2.5"/>)", style,
                            x(point), y(point));
    return shapes;
  }

  /// The axes are marked at their ends.
  [[nodiscard]] std::string around(const std::string& shapes, std::string_view across,
                                   std::string_view up) const {
    const auto text = [](double at_x, double at_y, std::string_view anchor,
                         std::string_view words) {
      return fmt::format(R"(<text x="{}" y="{}" text-anchor="{}">{}</text>)", at_x, at_y, anchor,
                         words);
    };
    constexpr double gap = 6;
    constexpr double line = 16;
    return fmt::format(
               R"(<svg class="chart" viewBox="0 0 400 260"><path class="zero" fill="none" d="M{} {}V{}H{}"/>)",
               frame_left, frame_top, frame_bottom, frame_right) +
           text(frame_left, frame_bottom + line, "start", figure(low_[0], 3)) +
           text(frame_right, frame_bottom + line, "end", figure(high_[0], 3)) +
           text((frame_left + frame_right) / 2, frame_bottom + line, "middle", across) +
           text(frame_left - gap, frame_bottom, "end", figure(low_[1], 3)) +
           text(frame_left - gap, frame_top + gap, "end", figure(high_[1], 3)) +
           text(frame_left - gap, (frame_top + frame_bottom) / 2, "end", up) + shapes + "</svg>";
  }

 private:
  [[nodiscard]] double share(const Point& point, std::size_t axis) const {
    const double range = high_.at(axis) - low_.at(axis);
    return range > 0 ? (point.at(axis) - low_.at(axis)) / range : 0.5;
  }

  Point low_;
  Point high_;
};

}  // namespace

std::string line_chart(std::span<const Point> points, std::string_view across,
                       std::string_view up) {
  const Frame frame{points, true};
  std::string corners;
  for (const Point& point : points)
    corners += fmt::format("{:.1f},{:.1f} ", frame.x(point), frame.y(point));
  return frame.around(
      fmt::format(R"(<polyline class="curve" points="{}"/>)", corners) + frame.dots(points, "bar"),
      across, up);
}

std::string scatter_chart(std::span<const Point> points, std::string_view across,
                          std::string_view up) {
  const Frame frame{points, false};
  return frame.around(frame.dots(points, "dot"), across, up);
}

}  // namespace weir::cli
