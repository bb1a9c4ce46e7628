// -tune: for each size in a range of exponents, the fastest arithmetic, shape and kernel options.
#pragma once

#include "tune/choose.h"

namespace gpuowl::tune {

// `list` is [quick,minexp=N,maxexp=N]. Each size goes to the tune file as it is done, so a stop loses little.
// Throws InputError for a bad list.
void tune(const DeviceSetup& setup, std::string_view list, const std::filesystem::path& configFile);

}  // namespace gpuowl::tune
