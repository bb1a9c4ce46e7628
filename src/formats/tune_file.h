// plans.txt: the fastest plan found for each size on each device, a line each, with tabs between the fields:
//   twopass-2  device  driver  launcher  search  limits  exponent  microseconds  plan
// Release 1 wrote to PRPLL's tune.txt, and always launched through OpenCL. Its lines are still read:
//   twopass-1  device  driver  search  types  exponent  microseconds  plan
#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "base/types.h"

namespace gpuowl::inline formats {

constexpr u64 MAX_TUNE_FILE_BYTES = 4 << 20;

struct TuneEntry {
  std::string device;
  std::string driver;
  std::string launcher;
  bool thorough = false;         // found by -tune, not at the start of a run
  std::set<std::string> limits;  // all that narrowed the search, as in "fp64" or "LOCAL_KB=48"
  u64 exponent = 0;
  double micros = 0;
  std::string plan;

  bool operator==(const TuneEntry&) const = default;
};

// Nothing for a line of another form, such as PRPLL's.
std::optional<TuneEntry> parseTuneLine(std::string_view line);
std::string formatTuneLine(const TuneEntry& entry);

}  // namespace gpuowl::inline formats
