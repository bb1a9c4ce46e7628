// tune.txt: the fastest plan found for each size on each device, a line each, with tabs between the fields:
//   twopass-1  device  driver  search  types  exponent  microseconds  plan
// Lines of any other form, such as PRPLL's, are kept and not used.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/types.h"

namespace gpuowl::inline formats {

constexpr u64 MAX_TUNE_FILE_BYTES = 4 << 20;

struct TuneEntry {
  std::string device;
  std::string driver;
  bool thorough = false;   // found by -tune, not at the start of a run
  bool everyType = false;  // the search was not held to one arithmetic
  u64 exponent = 0;
  double micros = 0;
  std::string plan;

  bool operator==(const TuneEntry&) const = default;
};

// Nothing for a line of another form.
std::optional<TuneEntry> parseTuneLine(std::string_view line);
std::string formatTuneLine(const TuneEntry& entry);

}  // namespace gpuowl::inline formats
