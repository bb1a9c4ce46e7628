#include "status/chart.h"

#include <fmt/chrono.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <map>

#include "base/os.h"

namespace gpuowl::status {

namespace {

constexpr int LEFT = 60, TOP = 10, WIDTH = 820, HEIGHT = 180;  // of the plotting area
constexpr int STEPS = 5;                                       // between the labels of each axis
// Okabe and Ito's colours, which readers with colour blindness can tell apart.
constexpr std::array<std::string_view, 6> COLOURS{"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"};

// After the colours come the same again in dashes, dots, and both.
constexpr std::array<std::string_view, 4> DASHES{"none", "9 6", "0.1 5", "9 5 0.1 5"};
static_assert(MOST_SERIES == COLOURS.size() * DASHES.size());

std::string strokeOf(std::size_t series) {
  return fmt::format(R"(class="line" stroke="{}" stroke-dasharray="{}")", COLOURS.at(series % COLOURS.size()),
                     DASHES.at(series / COLOURS.size()));
}

// The least of 1, 2, 5, 10, 20 ... (or 0.5, 0.2 ...) that is at least `value`.
double roundUp(double value) {
  const double power = std::pow(10, std::floor(std::log10(value)));
  return power * (value <= power ? 1 : value <= 2 * power ? 2 : value <= 5 * power ? 5 : 10);
}

struct Axes {
  std::time_t first = std::numeric_limits<std::time_t>::max();
  std::time_t last = std::numeric_limits<std::time_t>::min();
  double top = 0;

  [[nodiscard]] std::time_t span() const { return std::max<std::time_t>(last - first, STEPS); }
  [[nodiscard]] int x(std::time_t time) const { return LEFT + static_cast<int>(WIDTH * (time - first) / span()); }
  [[nodiscard]] double y(double value) const { return TOP + HEIGHT * (1 - value / top); }

  [[nodiscard]] std::string draw() const {
    std::string svg;
    for (int i = 0; i <= STEPS; ++i) {
      const double value = top * i / STEPS;
      const std::time_t time = first + span() * i / STEPS;
      svg +=
          fmt::format(R"(<path class="grid" d="M{} {:.1f}h{}"/><text x="{}" y="{:.1f}" text-anchor="end">{:g}</text>)",
                      LEFT, y(value), WIDTH, LEFT - 8, y(value) + 4, value);
      svg +=
          fmt::format(R"(<text x="{}" y="{}" text-anchor="middle">{}</text>)", x(time), TOP + HEIGHT + 20,
                      fmt::format(fmt::runtime(span() < 3600 ? "{:%H:%M:%S}" : "{:%b %d %H:%M}"), os::localTime(time)));
    }
    return svg;
  }

  [[nodiscard]] std::string draw(const Series& series, std::string_view stroke) const {
    std::map<int, double> columns;
    for (const Point& point : series.points) { columns[x(point.time)] = std::max(columns[x(point.time)], point.value); }
    std::string path;
    for (const auto& [column, value] : columns) {
      path += fmt::format("{}{} {:.1f}", path.empty() ? 'M' : 'L', column, y(value));
    }
    // The last step of no length makes a lone point show as a dot.
    return fmt::format(R"(<path {} d="{}h0"><title>{}</title></path>)", stroke, path, escapeHtml(series.name));
  }
};

}  // namespace

std::string lineChart(std::string_view title, const std::vector<Series>& series, double leastTop) {
  Axes axes;
  for (const Series& one : series) {
    for (const Point& point : one.points) {
      axes = {std::min(axes.first, point.time), std::max(axes.last, point.time), std::max(axes.top, point.value)};
    }
  }
  const std::string heading = fmt::format("<h2>{}</h2>\n", escapeHtml(title));
  if (axes.first > axes.last) { return heading + "<p>The logs hold no progress lines yet.</p>\n"; }
  axes.top = roundUp(std::max(axes.top, leastTop));

  std::string lines;
  std::string legend;
  for (std::size_t i = 0; i < series.size(); ++i) {
    if (series[i].points.empty()) { continue; }
    lines += axes.draw(series[i], strokeOf(i));
    legend += fmt::format(R"(<span><svg width="36" height="8"><path {} d="M2 4h32"/></svg> {}</span> )", strokeOf(i),
                          escapeHtml(series[i].name));
  }
  return fmt::format(R"({}<svg viewBox="0 0 {} {}" role="img" aria-label="{}">{}{}</svg><p class="legend">{}</p>)"
                     "\n",
                     heading, LEFT + WIDTH + 50, TOP + HEIGHT + 26, escapeHtml(title), axes.draw(), lines, legend);
}

std::string escapeHtml(std::string_view text) {
  std::string html;
  for (const char c : text) {
    const bool special = std::string_view("<>&\"'").find(c) != std::string_view::npos;
    html += special ? fmt::format("&#{};", int{c}) : std::string(1, c);
  }
  return html;
}

}  // namespace gpuowl::status
