// Reading a progress line back from a log, for -status and -report:
//   20260105 10:03:00 136279841 OK    200000   0.15% 0123456789abcdef  114 us/it; ETA 1d 04:19; round-off 0.281
#pragma once

#include <ctime>
#include <optional>
#include <string>
#include <string_view>

#include "base/types.h"

namespace gpuowl::inline formats {

struct ProgressLine {
  std::time_t time = 0;
  u64 exponent = 0;
  std::string tag;
  u64 iteration = 0;  // 0 in P-1 stage 2
  double percent = 0;
  std::optional<double> microsPerIteration;
  std::optional<double> secondsLeft;
  std::optional<double> roundOff;
};

// Nothing for any other line.
std::optional<ProgressLine> parseProgressLine(std::string_view line);

}  // namespace gpuowl::inline formats
