#include "control/utc.h"

#include <fmt/chrono.h>

#include <chrono>
#include <iomanip>
#include <sstream>

namespace gpuowl::control {

std::string utcText(std::time_t time) { return fmt::format("{:%Y-%m-%dT%H:%M:%SZ}", fmt::gmtime(time)); }

std::optional<std::time_t> toUtc(std::string_view text) {
  using namespace std::chrono;
  std::tm parts{};
  std::istringstream stream{std::string(text)};
  if (!(stream >> std::get_time(&parts, "%Y-%m-%dT%H:%M:%SZ")) || parts.tm_year < 70) { return {}; }
  const sys_days date = year(1900 + parts.tm_year) / (parts.tm_mon + 1) / parts.tm_mday;
  return (date.time_since_epoch() + hours(parts.tm_hour) + minutes(parts.tm_min) + seconds(parts.tm_sec)).count();
}

}  // namespace gpuowl::control
