// The exponents that -tune is asked to search.
#pragma once

#include "tune/setup.h"

namespace gpuowl::tune {

// Where GIMPS hands out first tests.
constexpr u64 FIRST_TESTS_FROM = 136'000'000, FIRST_TESTS_TO = 165'000'000;
// The least exponent that runs on a device.
constexpr u64 FIRST_DEVICE_EXPONENT = 5000;

struct TuneRange {
  u64 least = 0;
  u64 most = 0;
  u64 quickBelow = 0;               // smaller exponents get a brief search
  std::optional<double> seconds{};  // that the searches share; without it each times all its plans

  bool operator==(const TuneRange&) const = default;
};

// `list` is [quick,minexp=N,maxexp=N,exp=N-N]. Throws InputError.
TuneRange parseRange(std::string_view list, const DeviceSetup& setup);

}  // namespace gpuowl::tune
