#pragma once

#include <array>
#include <span>
#include <string>
#include <string_view>

// Small SVG charts for the report. The labels must be safe in HTML, and the points finite.
namespace weir::cli {

using Point = std::array<double, 2>;

/// The vertical axis includes zero.
std::string line_chart(std::span<const Point> points, std::string_view across, std::string_view up);
std::string scatter_chart(std::span<const Point> points, std::string_view across,
                          std::string_view up);

}  // namespace weir::cli
