// -bench.
#pragma once

#include "tune/choose.h"

namespace gpuowl::tune {

// Prints a table: each exponent with the plan that each request gives it. False when one went wrong.
bool bench(const DeviceSetup& setup, const std::vector<PlanRequest>& requests, std::vector<u64> exponents);

}  // namespace gpuowl::tune
