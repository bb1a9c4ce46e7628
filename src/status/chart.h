// A line chart over time, as inline SVG that needs no script.
#pragma once

#include <ctime>
#include <string>
#include <string_view>
#include <vector>

namespace gpuowl::status {

struct Point {
  std::time_t time;
  double value;  // not negative
};

struct Series {
  std::string name;
  std::vector<Point> points;  // in order of time
};

// As many as have a look of their own.
constexpr std::size_t MOST_SERIES = 24;

// The value axis runs from 0 to at least `leastTop`. A series has the same look in every chart that lists it at the
// same place. However many points there are, each pixel column draws a series' highest.
std::string lineChart(std::string_view title, const std::vector<Series>& series, double leastTop);

// Makes any text safe inside an element or a quoted attribute.
std::string escapeHtml(std::string_view text);

}  // namespace gpuowl::status
